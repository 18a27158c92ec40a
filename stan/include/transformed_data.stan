int n_rows = sum(n_categories);
int n_steps = n_rows - n_items;
int n_slopes = slopes * n_items;
int n_traits = n_versions * n_nodes;
int unit_sd = slopes && !anchored;         // free slopes leave the first group's SD at 1
real item_prior_sd = priors == 3 ? 1 : 3;

array[n_items] int each_item;
array[n_steps] int step_item;              // the item that each threshold belongs to
{
  int s = 0;
  for (i in 1:n_items) {
    each_item[i] = i;
    for (r in 2:n_categories[i]) {
      s += 1;
      step_item[s] = i;
    }
  }
}

matrix[30 * n_words, n_columns] x;
vector[n_columns] x_total;
for (c in 1:n_columns) {
  x_total[c] = 0;
  for (w in 1:n_words) {
    int word = packed[(c - 1) * n_words + w];
    for (n in (30 * w - 29):(30 * w)) {
      x[n, c] = numeric_start[c] < 0 ? word % 2 : numeric[numeric_start[c] + n];
      x_total[c] += x[n, c];
      word = word %/% 2;
    }
  }
}
