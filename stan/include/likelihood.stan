#include include/log_lik.stan
target += total_log_lik;
target += population_log_prior(trait_sd, trait_mean, group_mean, coefficient, dif, priors);
if (!anchored) {
  target += dif_origin_log_prior(dif, n_items, n_versions);
}
