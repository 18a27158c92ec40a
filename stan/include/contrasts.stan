// What the partial credit model needs.

/**
 * Thresholds from nearly independent contrasts, in which the sampler moves.
 *
 * Summing an item's thresholds up to a category gives the log odds against it. The responses fix
 * each such sum against the mean of the others, whereas the prior fixes each threshold by itself.
 * So, going outwards from the commonest category, a threshold is its contrast plus a share of the
 * way back to the mean of the sums so far. That share is 1 where responses abound, which gives
 * Helmert's contrasts, and 0 where there are none. The map is linear, and so needs no Jacobian.
 */
vector thresholds_from(vector contrast, array[] int n_categories, array[] int commonest_category,
                       data array[] real category_count) {
  vector[size(contrast)] threshold;
  int rows_before = 0;
  for (i in 1:size(n_categories)) {
    int commonest = commonest_category[i];
    int n = n_categories[i];
    // What is known of each sum, from its own category and from those further out.
    vector[n] known;
    real from_below = 0;
    real from_above = 0;
    for (r in 1:(commonest - 1)) {
      known[r] = category_count[rows_before + r] + from_below;
      from_below = known[r] / (1 + known[r]);
    }
    for (k in 1:(n - commonest)) {
      known[n + 1 - k] = category_count[rows_before + n + 1 - k] + from_above;
      from_above = known[n + 1 - k] / (1 + known[n + 1 - k]);
    }
    real weight = category_count[rows_before + commonest] + from_below + 1e-9;
    real weighted_sums = 0;
    real running_sum = 0;
    for (k in 1:(n - 1)) {
      int upwards = k <= n - commonest;
      int r = upwards ? commonest + k : n - k;
      int s = rows_before - i + 1 + r - upwards;
      int direction = upwards ? 1 : -1;
      if (r == commonest - 1) {
        running_sum = 0;
        weight -= from_below;
      }
      real share = weight * known[r] / (weight * known[r] + weight + known[r]);
      threshold[s] = contrast[s] + direction * share * (weighted_sums / weight - running_sum);
      running_sum += direction * threshold[s];
      weight += category_count[rows_before + r];
      weighted_sums += category_count[rows_before + r] * running_sum;
    }
    rows_before += n;
  }
  return threshold;
}
