// Fishburn's multiplicative model: P(1) = tanh(exp(trait) * easiness).
functions {
  #include include/functions.stan

  matrix response_log_prob(matrix trait, vector easiness) {
    matrix[2 * rows(trait), cols(trait)] log_prob;
    for (i in 1:rows(trait)) {
      for (q in 1:cols(trait)) {
        // With x twice the product, tanh = (1 - exp(-x)) / (1 + exp(-x)).
        real x = 2 * exp(trait[i, q]) * easiness[i];
        real log_denominator = log1p_exp(-x);
        log_prob[2 * i - 1, q] = log(2) - x - log_denominator;
        log_prob[2 * i, q] = log1m_exp(-x) - log_denominator;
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
  vector<lower=0>[n_items] easiness;
}
model {
  // By default the items share a learned mean and spread. See include/priors.stan.
  easiness ~ log_location_prior(priors, irt_properties);
  #include include/trait.stan
  matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, easiness);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, easiness);
    #include include/emit.stan
  }
}
