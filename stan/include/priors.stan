// The priors of the items' parameters. priors is 1 for default, 2 for wide and 3 for paper.

/**
 * Values that share a learned mean and spread: each is Normal(mu, tau), mu is Normal(0, 2 * tau),
 * and tau^2 is scaled inverse chi-squared with 4 degrees of freedom and this scale. Both integrate
 * out, which leaves a multivariate t density. Its constant is left out.
 *
 * The tau that the values imply stops at twice the scale, where the tail becomes a normal one. The
 * t density's tail would let one item that fits ever better as it steepens run off without end.
 */
real pooled_lpdf(vector x, real scale) {
  int n = size(x);
  real total = 0;
  real squares = 0;
  for (j in 1:n) {
    total += x[j];
    squares += square(x[j]);
  }
  real spread = squares - 4 * square(total) / (1 + 4 * n);
  real implied_variance = (4 * square(scale) + spread) / (4 + n);
  real share_of_most = implied_variance / square(2 * scale);
  return -0.5 * (4 + n) * (share_of_most < 1 ? log(share_of_most) : share_of_most - 1);
}

/** Pooled with this scale by default, and otherwise each Normal(0, independent_sd). */
real irt_pooled_or_normal(vector x, real scale, real independent_sd, int priors) {
  return priors == 1 ? pooled_lpdf(x | scale) : normal_lpdf(x | 0, independent_sd);
}

vector irt_logs(vector x) {
  vector[size(x)] log_x;
  for (j in 1:size(x)) {
    log_x[j] = log(x[j]);
  }
  return log_x;
}

/** Of easiness, difficulty or thresholds. */
real location_prior_lpdf(vector location, int priors) {
  return irt_pooled_or_normal(location, 1.5, priors == 3 ? 1 : 3, priors);
}

/**
 * Of n independent Normal(0, tau) values with this sum of squares. tau^2 is scaled inverse
 * chi-squared with 1 degree of freedom and this scale, and is integrated out.
 */
real irt_spread_prior(real squares, int n, real scale) {
  return -0.5 * (1 + n) * log(square(scale) + squares);
}

/**
 * With --item-covariates, each item's mean location is normal around a regression on its properties.
 * The effects are integrated out. Made orthogonal and standardised, each is Normal(0, 3). An item's
 * thresholds lie around their mean with a learned spread.
 */
real location_prior_lpdf(vector location, int priors, data tuple(matrix, array[] int) properties) {
  int n_items = rows(properties.1);
  int n_effects = cols(properties.1);
  if (n_effects == 0) {
    return location_prior_lpdf(location | priors);
  }
  vector[n_items] centre;
  real between = 0;
  real within = 0;
  real explained = 0;
  int before = 0;
  for (i in 1:n_items) {
    int k = size(location) == n_items ? 1 : properties.2[i];
    centre[i] = 0;
    for (s in (before + 1):(before + k)) {
      centre[i] += location[s] / k;
    }
    for (s in (before + 1):(before + k)) {
      within += square(location[s] - centre[i]);
    }
    between += square(centre[i]);
    before += k;
  }
  for (c in 1:n_effects) {
    real effect = 0;
    for (i in 1:n_items) {
      effect += properties.1[i, c] * centre[i];
    }
    explained += square(effect);
  }
  return irt_spread_prior(between - explained, n_items - n_effects, 0.25)
         + irt_spread_prior(within, size(location) - n_items, 1.5) - explained / (18 * n_items);
}

/** Of a positive easiness or difficulty, whose logarithm is the location. */
real log_location_prior_lpdf(vector positive, int priors) {
  vector[size(positive)] location = irt_logs(positive);
  return location_prior_lpdf(location | priors) - sum(location);
}

real log_location_prior_lpdf(vector positive, int priors, data tuple(matrix, array[] int) properties) {
  vector[size(positive)] location = irt_logs(positive);
  return location_prior_lpdf(location | priors, properties) - sum(location);
}

/** Of slopes, through their logarithms. */
real slope_prior_lpdf(vector slope, int priors) {
  vector[size(slope)] log_slope = irt_logs(slope);
  return irt_pooled_or_normal(log_slope, 0.5, 1, priors) - sum(log_slope);
}

/** Their distances from their mean have a learned spread. No probability depends on that mean. */
real irt_severity_prior(vector severity) {
  int n = size(severity);
  real total = 0;
  real squares = 0;
  for (r in 1:n) {
    total += severity[r];
    squares += square(severity[r]);
  }
  real of_mean = square(total) / max(n, 1);
  return n == 0 ? 0 : irt_spread_prior(squares - of_mean, n - 1, 0.5) - of_mean / (2 * square(0.1));
}

/** Each is Beta(1 + 20 * chance, 1 + 20 * (1 - chance)), as if 20 persons had answered at random. */
real irt_guessing_prior(vector guessing, data vector chance) {
  real total = 0;
  for (n in 1:size(guessing)) {
    total += 20 * (chance[n] * log(guessing[n]) + (1 - chance[n]) * log1m(guessing[n]));
  }
  return total;
}
