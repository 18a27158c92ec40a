// The partial credit model: P(Y = r | Y is r - 1 or r) = F(slope * (trait - threshold[r])).
// The thresholds are free, so they may come out reversed.
functions {
  #include include/functions.stan
  #include include/ordinal.stan
  #include include/contrasts.stan

  vector item_log_prob(vector distance, int link) {
    // The log odds of each category against the one below add up to its log weight.
    vector[size(distance) + 1] log_weight;
    log_weight[1] = 0;
    for (r in 1:size(distance)) {
      log_weight[r + 1] = log_weight[r] + log_odds(distance[r], link);
    }
    return normalised(log_weight);
  }
}
data {
  #include include/data.stan
}
transformed data {
  #include include/transformed_data.stan
}
parameters {
  #include include/population.stan
  vector<lower=0>[n_slopes] slope;
  vector<multiplier=location_units(slope, step_item)>[n_steps] raw_contrast;
}
transformed parameters {
  vector[n_steps] threshold
    = thresholds_from(raw_contrast, n_categories, commonest_category, category_count);
}
model {
  slope ~ lognormal(0, 1);
  threshold ~ normal(0, item_prior_sd);
  #include include/trait.stan
  matrix[n_rows, n_traits] log_prob
    = response_log_prob(trait, threshold, slope, n_categories, link);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, n_traits] log_prob
      = response_log_prob(trait, threshold, slope, n_categories, link);
    #include include/emit.stan
  }
}
