// The priors of population.stan, and the likelihood with the trait integrated out.
if (priors == 3) {
  trait_sd ~ gamma(0.001, 0.001);
} else {
  trait_sd ~ lognormal(0, 1);
}
trait_mean ~ normal(0, 3);
trait_shape ~ normal(0, 1);
group_mean ~ normal(0, 3);
coefficient ~ normal(0, 3);
target += irt_correlation_prior(irt_par_partial, irt_n_dims);
irt_par_testlet_sd ~ lognormal(-0.7, 0.8);
target += irt_severity_prior(irt_par_severity);
dif ~ normal(0, 1);
irt_par_slope_dif ~ normal(0, 0.4);
target += irt_guessing_prior(irt_par_guessing, irt_chance);
if (!irt_anchored) {
  // Adding the same amount to a group's mean and to all its DIF changes no probability. This holds
  // the mean DIF near 0 while sampling; the draws are centred on the DIF-free items afterwards.
  target += normal_lupdf(irt_mean_dif(dif, irt_item_dim, irt_n_dims) | 0, 0.02);
}

int irt_with_gradient = 1;
#include include/internal/log_lik.stan
target += irt_absurd(irt_sd) ? negative_infinity() : irt_total;
if (irt_n_probes > 0) {
  int irt_echoed = 0;
  #include include/internal/echo.stan
}
