// The three-parameter model: P(1) = guessing + (1 - guessing) * F(slope * (trait + easiness)).
// Fit it with --slopes. Without that option every slope is 1, and trait_sd is estimated.
functions {
  #include include/functions.stan

  matrix response_log_prob(matrix trait, vector easiness, vector slope, vector guessing, int link) {
    matrix[2 * rows(trait), cols(trait)] log_prob;
    for (i in 1:rows(trait)) {
      real log_guess = log(guessing[i]);
      real log_no_guess = log1m(guessing[i]);
      for (q in 1:cols(trait)) {
        real x = sloped(trait[i, q] + easiness[i], slope, i);
        real log_knows = log_F(x, link);
        log_prob[2 * i - 1, q] = log_no_guess + log1m_F(x, log_knows, link);
        log_prob[2 * i, q] = log_sum_exp(log_guess, log_no_guess + log_knows);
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
  vector<lower=0, upper=1>[n_items] guessing;
}
model {
  slope ~ lognormal(0, 0.5);
  easiness ~ normal(0, item_prior_sd);
  guessing ~ beta(5, 17);  // near 0.2, as for five choices
  #include include/trait.stan
  matrix[n_rows, n_traits] log_prob = response_log_prob(trait, easiness, slope, guessing, link);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, n_traits] log_prob = response_log_prob(trait, easiness, slope, guessing, link);
    #include include/emit.stan
  }
}
