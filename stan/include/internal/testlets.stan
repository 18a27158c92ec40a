// With its effect integrated out, a testlet is one item, whose categories are the patterns of
// responses that it was given. data.stan describes the data arguments.

/**
 * Weights that average a function of the nodes over a normal effect, whose SD is so many of their
 * spacings. Beyond the last node, the function is taken to stay as it is there.
 */
matrix irt_blur(real sd, int n_nodes) {
  vector[n_nodes + 1] at_distance;
  vector[n_nodes + 1] from_distance;
  real v = square(sd);
  int narrow = sd < 0.9;
  for (n in 0:n_nodes) {
    at_distance[n + 1] = narrow ? n == 0 : exp(-0.5 * square(n) / v) / (sqrt(2 * pi()) * sd);
  }
  if (narrow) {
    // The nodes are too far apart for the density, so this averages Stirling's polynomial instead.
    vector[4] term;
    term[1] = v / 2;
    term[2] = v * (3 * v - 1) / 24;
    term[3] = v * (v * (15 * v - 15) + 4) / 720;
    term[4] = v * (v * (v * (105 * v - 210) + 147) - 36) / 40320;
    for (k in 1:4) {
      for (n in 0:k) {
        at_distance[n + 1] += term[k] * ((k + n) % 2 ? -1 : 1) * choose(2 * k, k + n);
      }
    }
  }
  from_distance[n_nodes + 1] = 0.5 * erfc((n_nodes - 0.5) / (sqrt2() * sd));
  for (n in 1:n_nodes) {
    from_distance[n_nodes + 1 - n] = from_distance[n_nodes + 2 - n] + at_distance[n_nodes + 1 - n];
  }
  matrix[n_nodes, n_nodes] weight;
  for (q in 1:n_nodes) {
    for (u in 2:(n_nodes - 1)) {
      weight[u, q] = at_distance[abs(u - q) + 1];
    }
    weight[1, q] = from_distance[q];
    weight[n_nodes, q] = from_distance[n_nodes + 1 - q];
  }
  return weight;
}

/** Each frame's table of the bundles, if there are any, with the testlets' effects integrated out. */
array[] matrix irt_bundled_tables(array[] matrix tables, vector testlet_sd, vector unit,
                                  data vector nodes,
                                  tuple(array[] int, array[] int, array[] int, array[] int) bundles) {
  if (size(bundles.1) == 0) {
    return tables;
  }
  int n_nodes = size(nodes);
  array[size(tables)] matrix[size(bundles.2) - 1, n_nodes] bundled;
  for (f in 1:size(tables)) {
    for (q in 1:n_nodes) {
      for (p in 1:(size(bundles.2) - 1)) {
        real total = tables[f, bundles.1[bundles.2[p] + 1], q];
        for (n in (bundles.2[p] + 2):bundles.2[p + 1]) {
          total += tables[f, bundles.1[n], q];
        }
        bundled[f, p, q] = total;
      }
    }
    for (t in 1:size(testlet_sd)) {
      int before = bundles.3[t];
      int n_patterns = bundles.3[t + 1] - before;
      real spacing = unit[(bundles.4[t] - 1) * size(tables) + f] * (nodes[2] - nodes[1]);
      matrix[n_nodes, n_nodes] blur = irt_blur(testlet_sd[t] / spacing, n_nodes);
      matrix[n_patterns, n_nodes] sharp;
      for (q in 1:n_nodes) {
        for (p in 1:n_patterns) {
          sharp[p, q] = bundled[f, before + p, q] < -600 ? 1e-260 : exp(bundled[f, before + p, q]);
        }
      }
      matrix[n_patterns, n_nodes] blurred = sharp * blur;
      for (q in 1:n_nodes) {
        for (p in 1:n_patterns) {
          // Far out, a narrow effect's few negative weights could outweigh the others.
          bundled[f, before + p, q] = log(blurred[p, q] > 0 ? blurred[p, q] : sharp[p, q]);
        }
      }
    }
  }
  return bundled;
}
