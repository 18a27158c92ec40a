// What is worked out once from the data.

/** The item that each step belongs to. */
array[] int irt_step_items(array[] int n_categories) {
  array[sum(n_categories) - size(n_categories)] int item;
  int step = 0;
  for (i in 1:size(n_categories)) {
    for (r in 2:n_categories[i]) {
      step += 1;
      item[step] = i;
    }
  }
  return item;
}

/** The blocks' features, from the bits of `words` or, where a column has a start, from `numbers`. */
matrix irt_unpacked(array[] int words, int n_words, data vector numbers, array[] int number_start) {
  matrix[30 * n_words, size(number_start)] features;
  for (c in 1:size(number_start)) {
    for (w in 1:n_words) {
      int word = words[(c - 1) * n_words + w];
      for (n in (30 * w - 29):(30 * w)) {
        features[n, c] = number_start[c] < 0 ? word % 2 : numbers[number_start[c] + n];
        word = word %/% 2;
      }
    }
  }
  return features;
}

vector irt_column_sums(data matrix features) {
  vector[cols(features)] total;
  for (c in 1:cols(features)) {
    total[c] = 0;
    for (n in 1:rows(features)) {
      total[c] += features[n, c];
    }
  }
  return total;
}
