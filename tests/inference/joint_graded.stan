// The graded model as other tools write it, with a parameter for each person and no grid. The
// pooled priors have their means and SDs as parameters too.
data {
  int n_persons;
  int n_items;
  array[n_persons, n_items] int response;  // 1 to 3, or 0 where missing
  int slopes;
  array[n_persons] int group;
  vector[n_persons] covariate;
}
parameters {
  array[n_items] ordered[2] threshold;
  vector<lower=0>[n_items] slope;
  vector<lower=0>[2] free_sd;
  vector[2] item_mean;                     // of the thresholds, and of the log slopes
  vector<lower=0>[2] item_variance;
  real group_mean;
  real coefficient;
  vector[n_persons] z;
}
transformed parameters {
  vector[n_persons] trait;
  for (p in 1:n_persons) {
    real spread = slopes && group[p] == 1 ? 1 : free_sd[group[p]];
    trait[p] = (group[p] - 1) * group_mean + coefficient * covariate[p] + spread * z[p];
  }
}
model {
  vector[2] item_sd = sqrt(item_variance);
  item_variance ~ scaled_inv_chi_square(4, [1.5, 0.5]);
  item_mean ~ normal(0, 2 * item_sd);
  slope ~ lognormal(slopes * item_mean[2], slopes ? item_sd[2] : 1);
  free_sd ~ lognormal(0, 1);
  group_mean ~ normal(0, 3);
  coefficient ~ normal(0, 3);
  z ~ std_normal();
  for (i in 1:n_items) {
    real a = slopes ? slope[i] : 1;
    vector[2] cut = a * threshold[i];
    threshold[i] ~ normal(item_mean[1], item_sd[1]);
    for (p in 1:n_persons) {
      if (response[p, i] > 0) {
        response[p, i] ~ ordered_logistic(a * trait[p], cut);
      }
    }
  }
}
