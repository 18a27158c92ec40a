// The sequential model: P(Y >= r | Y >= r - 1) = F(slope * (trait - threshold[r])).
// The thresholds are free, so they may come out reversed.
functions {
  #include include/functions.stan
  #include include/ordinal.stan

  vector item_log_prob(vector distance, int link) {
    // To end in a category is to pass every step up to it, and to fail the next if there is one.
    vector[size(distance) + 1] log_prob;
    log_prob[1] = 0;
    for (r in 1:size(distance)) {
      real log_pass = log_F(distance[r], link);
      log_prob[r + 1] = log_prob[r] + log_pass;
      log_prob[r] += log1m_F(distance[r], log_pass, link);
    }
    return log_prob;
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
  vector<multiplier=location_units(slope, step_item)>[n_steps] threshold;
}
model {
  // By default the items share a learned mean and spread. See include/priors.stan.
  slope ~ slope_prior(priors);
  threshold ~ location_prior(priors);
  #include include/trait.stan
  matrix[n_rows, cols(trait)] log_prob
    = response_log_prob(trait, threshold, slope, n_categories, link);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, cols(trait)] log_prob
      = response_log_prob(trait, threshold, slope, n_categories, link);
    #include include/emit.stan
  }
}
