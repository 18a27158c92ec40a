// The graded response model: P(Y >= r) = F(slope * (trait - threshold[r])), thresholds ordered.
functions {
  #include include/functions.stan
  #include include/ordinal.stan
  #include include/ordered.stan

  vector item_log_prob(vector distance, int link) {
    // P(Y = r) = P(Y >= r) - P(Y >= r + 1).
    return log_F_differences(distance, link);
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
  vector<multiplier=location_units(slope, each_item)>[n_items] raw_middle;
  vector<lower=0>[n_steps - n_items] raw_gap;
}
transformed parameters {
  vector[n_steps] threshold
    = ordered_thresholds_jacobian(raw_middle, raw_gap, slope, n_categories, middle_step);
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
