// Breaks the contract in a way that --gamma picks, so that one compilation serves several tests.
functions {
  #include include/functions.stan

  matrix response_log_prob(matrix trait, vector easiness, real excess) {
    matrix[2 * rows(trait), cols(trait)] log_prob;
    for (i in 1:rows(trait)) {
      for (q in 1:cols(trait)) {
        log_prob[2 * i - 1, q] = log1m_inv_logit(trait[i, q] + easiness[i]) + excess;
        log_prob[2 * i, q] = log_inv_logit(trait[i, q] + easiness[i]) + excess;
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
  vector[n_items] easiness;
}
model {
  easiness ~ normal(0, item_prior_sd);
  #include include/trait.stan
  matrix[n_rows, n_traits] log_prob
    = response_log_prob(trait, easiness, gamma_kind == 1 ? log(1.25) : -0.1);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, n_traits] log_prob
      = response_log_prob(trait, easiness, gamma_kind == 1 ? log(1.25) : 0);
    #include include/emit.stan
  }
}
