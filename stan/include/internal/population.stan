// The trait's distribution, and the nodes that follow it.

/**
 * The population's shape, at the distances start + unit * nodes from its mean. The first vector is
 * the log density. Moving the mean up by m adds m times the second to it, less m^2 / (2 * sd^2).
 */
tuple(vector, vector) irt_log_density_and_tilt(data vector nodes, real start, real unit, real sd) {
  vector[size(nodes)] log_density;
  vector[size(nodes)] tilt;
  real log_peak = -log(sqrt(2 * pi()) * sd);
  for (q in 1:size(nodes)) {
    real z = (start + unit * nodes[q]) / sd;
    log_density[q] = log_peak - 0.5 * square(z);
    tilt[q] = z / sd;
  }
  return (log_density, tilt);
}

vector irt_group_means(vector trait_mean, vector group_mean) {
  vector[size(group_mean) + 1] means;
  means[1] = sum(trait_mean);
  for (g in 1:size(group_mean)) {
    means[g + 1] = means[1] + group_mean[g];
  }
  return means;
}

/** The first is 1 where trait_sd leaves it out. */
vector irt_group_sds(vector trait_sd, int n_groups) {
  vector[n_groups] sds;
  sds[1] = 1;
  for (g in 1:size(trait_sd)) {
    sds[n_groups - size(trait_sd) + g] = trait_sd[g];
  }
  return sds;
}

/** No data support an SD above 1,000, but far beyond it rounding can look like a perfect fit. */
int irt_absurd(vector sds) {
  for (g in 1:size(sds)) {
    if (sds[g] > 1000) {
      return 1;
    }
  }
  return 0;
}

/**
 * A frame's origin is its first group's mean. Its unit is that group's SD, widened by the
 * covariates' effects and by the distance to any other group that shares the frame.
 */
tuple(vector, vector) irt_origins_and_units(vector means, vector sds, vector coefficient,
                                            array[] int frame, int fixed) {
  vector[max(frame)] origin;
  vector[max(frame)] unit;
  real explained = 0;
  int n_started = 0;
  for (c in 1:size(coefficient)) {
    explained += square(coefficient[c]);
  }
  for (g in 1:size(frame)) {
    int f = frame[g];
    if (f > n_started) {
      n_started = f;
      origin[f] = fixed ? 0 : means[g];
      unit[f] = fixed ? 1 : sqrt(square(sds[g]) + explained);
    } else if (!fixed) {
      unit[f] = sqrt(square(unit[f]) + square(means[g] - origin[f]));
    }
  }
  return (origin, unit);
}

/** The trait values that each item sees, frame after frame. Under DIF, each group has its own. */
matrix irt_item_traits(data vector nodes, tuple(vector, vector) frames, vector dif, int n_items) {
  matrix[n_items, size(frames.1) * size(nodes)] trait;
  for (f in 1:size(frames.1)) {
    int shifted = f > 1 && size(dif) > 0;
    for (q in 1:size(nodes)) {
      real node = frames.1[f] + frames.2[f] * nodes[q];
      for (i in 1:n_items) {
        trait[i, (f - 1) * size(nodes) + q] = shifted ? node - dif[(f - 2) * n_items + i] : node;
      }
    }
  }
  return trait;
}

/** For each group after the first, the mean of its items' DIF. */
vector irt_mean_dif(vector dif, int n_items) {
  vector[size(dif) %/% max(n_items, 1)] means;
  for (g in 1:size(means)) {
    means[g] = 0;
    for (i in 1:n_items) {
      means[g] += dif[(g - 1) * n_items + i] / n_items;
    }
  }
  return means;
}
