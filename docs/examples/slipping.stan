// Even the ablest persons sometimes slip: P(1) = (1 - slipping) * F(slope * (trait + easiness)).
// With --slopes and --guessing, this is the four-parameter model.
functions {
  #include include/functions.stan

  matrix response_log_prob(matrix trait, vector easiness, vector slope, vector slipping, int link) {
    matrix[2 * rows(trait), cols(trait)] log_prob;
    for (i in 1:rows(trait)) {
      real log_no_slip = log1m(slipping[i]);
      for (q in 1:cols(trait)) {
        log_prob[2 * i, q] = log_no_slip + log_F(sloped(trait[i, q] + easiness[i], slope, i), link);
        log_prob[2 * i - 1, q] = log1m_exp(log_prob[2 * i, q]);
      }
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
  vector[n_items] easiness;
  vector<lower=0, upper=1>[n_items] slipping;
}
model {
  // By default the items share a learned mean and spread. See include/priors.stan.
  slope ~ slope_prior(priors);
  easiness ~ location_prior(priors, irt_properties);
  slipping ~ beta(3, 60);  // near 0.04
  #include include/trait.stan
  matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, easiness, slope, slipping, link);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, easiness, slope, slipping, link);
    #include include/emit.stan
  }
}
