/** Log probabilities in proportion to exp(log_weight): log_softmax, with a cheaper gradient. */
vector normalised(vector log_weight) {
  real log_total = log_sum_exp(log_weight);
  vector[size(log_weight)] log_prob;
  for (r in 1:size(log_weight)) {
    log_prob[r] = log_weight[r] - log_total;
  }
  return log_prob;
}

/**
 * The table of an ordinal model, whose file defines item_log_prob(distance, link). There, distance
 * holds slope * (trait - threshold) for one item's thresholds at one trait value.
 */
matrix response_log_prob(matrix trait, vector threshold, vector slope,
                         array[] int n_categories, int link) {
  matrix[sum(n_categories), cols(trait)] log_prob;
  int rows_before = 0;
  for (i in 1:size(n_categories)) {
    int k = n_categories[i] - 1;
    vector[k] location;
    vector[k] distance;
    for (r in 1:k) {
      location[r] = sloped(threshold[rows_before - i + 1 + r], slope, i);
    }
    for (q in 1:cols(trait)) {
      real position = sloped(trait[i, q], slope, i);
      for (r in 1:k) {
        distance[r] = position - location[r];
      }
      log_prob[(rows_before + 1):(rows_before + k + 1), q] = item_log_prob(distance, link);
    }
    rows_before += k + 1;
  }
  return log_prob;
}
