// The strict Rasch model: P(1) = exp(trait) / (exp(trait) + difficulty).
functions {
  #include include/functions.stan

  matrix response_log_prob(matrix trait, vector difficulty) {
    // The odds are exp(trait) / difficulty, and link 1 turns log odds into probabilities.
    matrix[rows(trait), cols(trait)] log_odds_of_1;
    for (i in 1:rows(trait)) {
      real log_difficulty = log(difficulty[i]);
      for (q in 1:cols(trait)) {
        log_odds_of_1[i, q] = trait[i, q] - log_difficulty;
      }
    }
    return binary_log_prob(log_odds_of_1, 1);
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
  vector<lower=0>[n_items] difficulty;
}
model {
  // By default the items share a learned mean and spread. See include/priors.stan.
  difficulty ~ log_location_prior(priors, irt_properties);
  #include include/trait.stan
  matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, difficulty);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, difficulty);
    #include include/emit.stan
  }
}
