// Andrich's rating scale model: a partial credit model whose thresholds are each item's
// difficulty plus steps that all items share. Every item needs the same categories.
functions {
  #include include/functions.stan

  matrix response_log_prob(matrix trait, vector difficulty, vector step) {
    int n_categories = size(step) + 1;
    matrix[n_categories * rows(trait), cols(trait)] log_prob;
    vector[n_categories] log_weight;
    log_weight[1] = 0;
    for (i in 1:rows(trait)) {
      for (q in 1:cols(trait)) {
        for (r in 1:size(step)) {
          log_weight[r + 1] = log_weight[r] + trait[i, q] - difficulty[i] - step[r];
        }
        log_prob[((i - 1) * n_categories + 1):(i * n_categories), q] = log_softmax(log_weight);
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
  if (min(n_categories) != max(n_categories)) {
    reject("the rating scale model needs the same categories for every item");
  }
}
parameters {
  #include include/population.stan
  vector[n_items] difficulty;
  sum_to_zero_vector[max(n_categories) - 1] step;
}
model {
  difficulty ~ normal(0, item_prior_sd);
  step ~ normal(0, item_prior_sd);
  #include include/trait.stan
  matrix[n_rows, n_traits] log_prob = response_log_prob(trait, difficulty, step);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, n_traits] log_prob = response_log_prob(trait, difficulty, step);
    #include include/emit.stan
  }
}
