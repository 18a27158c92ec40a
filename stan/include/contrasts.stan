// What the partial credit model needs.

/**
 * Thresholds from Helmert contrasts, in which the sampler moves. Summing an item's thresholds up to
 * each category gives the log odds against it. A contrast compares one category's sum with the
 * mean, over responses, of the commonest category's and those before it. Unlike neighbouring
 * thresholds, contrasts are nearly independent. The map is linear, and so needs no Jacobian.
 */
vector thresholds_from(vector contrast, array[] int n_categories, array[] int commonest_category,
                       array[] int category_count) {
  vector[size(contrast)] threshold;
  int before = 0;
  for (i in 1:size(n_categories)) {
    int commonest = commonest_category[i];
    int responses = category_count[before + i - 1 + commonest] + 1;
    real mean_sum = 0;
    real below = 0;
    for (r in 1:n_categories[i]) {
      real running_sum = 0;
      if (r != commonest) {
        int count = category_count[before + i - 1 + r];
        running_sum = mean_sum + contrast[before + r - (r > commonest)];
        responses += count;
        mean_sum += (running_sum - mean_sum) * (1.0 * count / responses);
      }
      if (r > 1) {
        threshold[before + r - 1] = running_sum - below;
      }
      below = running_sum;
    }
    before += n_categories[i] - 1;
  }
  return threshold;
}
