// The trait's distribution.

/** Each group's mean. */
vector group_centres(vector trait_mean, vector group_mean) {
  vector[size(group_mean) + 1] centre;
  centre[1] = sum(trait_mean);
  for (g in 1:size(group_mean)) {
    centre[g + 1] = centre[1] + group_mean[g];
  }
  return centre;
}

/** Each group's SD. The first is 1 where trait_sd leaves it out. */
vector group_spreads(vector trait_sd, int n_groups) {
  vector[n_groups] spread;
  spread[1] = 1;
  for (g in 1:size(trait_sd)) {
    spread[n_groups - size(trait_sd) + g] = trait_sd[g];
  }
  return spread;
}

/** x * factor. A loop compiles much faster than Stan's vector product. */
vector times(data vector x, real factor) {
  vector[size(x)] product;
  for (n in 1:size(x)) {
    product[n] = x[n] * factor;
  }
  return product;
}

real sum_of_squares(vector x) {
  real total = 0;
  for (n in 1:size(x)) {
    total += square(x[n]);
  }
  return total;
}

/** The trait values that each item sees: the nodes, once for each version of the items. */
matrix item_trait(vector node, vector dif, int n_items, int n_versions) {
  matrix[n_items, size(node) * n_versions] trait;
  for (v in 1:n_versions) {
    for (q in 1:size(node)) {
      for (i in 1:n_items) {
        trait[i, (v - 1) * size(node) + q] = v == 1 ? node[q] : node[q] - dif[(v - 2) * n_items + i];
      }
    }
  }
  return trait;
}

/**
 * Adding the same amount to a group's mean and to all its DIF changes no probability. This keeps
 * the mean DIF near 0 while sampling; the draws are centred on the DIF-free items afterwards.
 */
real dif_origin_log_prior(vector dif, int n_items, int n_versions) {
  real total = 0;
  for (v in 2:n_versions) {
    real mean_dif = 0;
    for (i in 1:n_items) {
      mean_dif += dif[(v - 2) * n_items + i] / n_items;
    }
    total -= square(mean_dif / 0.02) / 2;
  }
  return total;
}

/** The log prior of the population's parameters, up to a constant. */
real population_log_prior(vector trait_sd, vector trait_mean, vector group_mean, vector coefficient,
                          vector dif, int priors) {
  // Normal(0, 3) for the means and coefficients, and Normal(0, 1) for DIF.
  real total = -(sum_of_squares(trait_mean) + sum_of_squares(group_mean)
                 + sum_of_squares(coefficient)) / 18 - sum_of_squares(dif) / 2;
  for (g in 1:size(trait_sd)) {
    // No data support so large an SD, but far beyond it rounding can look like a perfect fit.
    if (trait_sd[g] > 1000) {
      return negative_infinity();
    }
    // LogNormal(0, 1) by default, or the paper's Gamma(0.001, 0.001).
    total += priors != 3 ? -log(trait_sd[g]) - square(log(trait_sd[g])) / 2
                         : -0.999 * log(trait_sd[g]) - 0.001 * trait_sd[g];
  }
  return total;
}
