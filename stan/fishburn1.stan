// Fishburn's additive model, which is the Rasch model: P(1) = F(trait + easiness).
// With slopes it is the two-parameter model: P(1) = F(slope * (trait + easiness)).
functions {
  #include include/functions.stan
  #include include/guessing.stan

  matrix response_log_prob(matrix trait, vector easiness, vector slope, int link) {
    matrix[rows(trait), cols(trait)] predictor;
    for (i in 1:rows(trait)) {
      for (q in 1:cols(trait)) {
        predictor[i, q] = sloped(trait[i, q] + easiness[i], slope, i);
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
  #include include/persons.stan
  vector<lower=0>[n_slopes] slope;
  vector<multiplier=location_units(slope, each_item)>[n_items] raw_easiness;
  vector<lower=0, upper=most_guessing(raw_easiness, 1, slope, irt_guessed)>[irt_n_guessed]
    irt_par_guessing;
}
transformed parameters {
  vector[n_items] easiness
    = less_guessing_jacobian(raw_easiness, 1, irt_par_guessing, slope, irt_guessed);
}
model {
  // By default the items share a learned mean and spread. See include/priors.stan.
  slope ~ slope_prior(priors);
  easiness ~ location_prior(priors, irt_properties);
  #include include/trait.stan
  matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, easiness, slope, link);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, easiness, slope, link);
    #include include/emit.stan
  }
}
