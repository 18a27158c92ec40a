// What the graded model needs.

/**
 * The logs of 1 - F(x[1]), F(x[1]) - F(x[2]), ..., F(x[k]), for falling x. Each difference is
 * taken in the tail where it keeps its precision.
 */
vector log_F_differences(vector x, int link) {
  int k = size(x);
  vector[k + 1] log_prob;
  real above = log_F(x[1], link);
  real below = log1m_F(x[1], above, link);
  log_prob[1] = below;
  for (r in 2:k) {
    real next_above = log_F(x[r], link);
    real next_below = log1m_F(x[r], next_above, link);
    if (link == 1) {
      // For the logistic function, F(a) - F(b) = F(a) * (1 - F(b)) * (1 - exp(b - a)).
      log_prob[r] = above + next_below + log1m_exp(x[r] - x[r - 1]);
    } else {
      log_prob[r] = x[r] > 0 ? log_diff_exp(next_below, below) : log_diff_exp(above, next_above);
    }
    above = next_above;
    below = next_below;
  }
  log_prob[k + 1] = above;
  return log_prob;
}

/**
 * Ordered thresholds, built outwards from each item's middle one by positive gaps, counted in
 * location units. The data fix the middle one best, so the posterior stays close to normal.
 */
vector ordered_thresholds_jacobian(vector middle, vector gap, vector slope,
                                   array[] int n_categories, array[] int middle_step) {
  vector[size(middle) + size(gap)] threshold;
  int n_items = size(middle);
  vector[n_items] units = location_units(slope, linspaced_int_array(n_items, 1, max(n_items, 1)));
  int before = 0;
  for (i in 1:n_items) {
    int k = n_categories[i] - 1;
    real unit = units[i];
    threshold[before + middle_step[i]] = middle[i];
    for (s in (before + middle_step[i] + 1):(before + k)) {
      threshold[s] = threshold[s - 1] + unit * gap[s - i];
    }
    for (r in 1:(middle_step[i] - 1)) {
      int s = before + middle_step[i] - r;
      threshold[s] = threshold[s + 1] - unit * gap[s + 1 - i];
    }
    jacobian += (k - 1) * log(unit);
    before += k;
  }
  return threshold;
}
