// Fishburn's item-multiplicative model: P(1) = F(easiness + gamma(easiness) * trait).
functions {
  #include include/functions.stan

  matrix response_log_prob(matrix trait, vector easiness, int gamma_kind, int link) {
    matrix[rows(trait), cols(trait)] predictor;
    for (i in 1:rows(trait)) {
      real gamma = fishburn_gamma(easiness[i], gamma_kind);
      for (q in 1:cols(trait)) {
        predictor[i, q] = easiness[i] + gamma * trait[i, q];
      }
    }
    return binary_log_prob(predictor, link);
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
  vector[n_items] easiness;
}
model {
  // By default the items share a learned mean and spread. See include/priors.stan.
  easiness ~ location_prior(priors, irt_properties);
  #include include/trait.stan
  matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, easiness, gamma_kind, link);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, easiness, gamma_kind, link);
    #include include/emit.stan
  }
}
