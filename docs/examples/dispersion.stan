// Andrich's dispersion model: a partial credit model in which each item's thresholds lie evenly
// around its difficulty, at a distance from one another that is the item's own.
functions {
  #include include/functions.stan

  matrix response_log_prob(matrix trait, vector difficulty, vector spacing,
                           array[] int n_categories) {
    matrix[sum(n_categories), cols(trait)] log_prob;
    int rows_before = 0;
    for (i in 1:rows(trait)) {
      int n = n_categories[i];
      vector[n] log_weight;
      log_weight[1] = 0;
      for (q in 1:cols(trait)) {
        for (r in 1:(n - 1)) {
          real threshold = difficulty[i] + spacing[i] * (r - n / 2.0);
          log_weight[r + 1] = log_weight[r] + trait[i, q] - threshold;
        }
        log_prob[(rows_before + 1):(rows_before + n), q] = log_softmax(log_weight);
      }
      rows_before += n;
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
  vector[n_items] difficulty;
  vector[n_items] spacing;
}
model {
  // By default the items share a learned mean and spread. See include/priors.stan.
  difficulty ~ location_prior(priors, irt_properties);
  spacing ~ pooled(1);
  #include include/trait.stan
  matrix[n_rows, cols(trait)] log_prob = response_log_prob(trait, difficulty, spacing, n_categories);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, cols(trait)] log_prob
      = response_log_prob(trait, difficulty, spacing, n_categories);
    #include include/emit.stan
  }
}
