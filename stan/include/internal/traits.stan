// The likelihood with several correlated traits integrated out, by expectation propagation.
// docs/method.md describes it, and data.stan the data arguments. For one trait, one sweep is exact.
// That serves where there are weights, raters or many covariates, which marginal.stan cannot take.

/** The Cholesky factor of the correlations, from Fisher's z of their canonical partial ones. */
matrix irt_correlation_factor(vector partial, int n_dims) {
  matrix[n_dims, n_dims] factor;
  int n = 0;
  for (d in 1:n_dims) {
    real left = 1;
    for (e in 1:(d - 1)) {
      n += 1;
      factor[d, e] = left * tanh(partial[n]);
      factor[e, d] = 0;
      left /= cosh(partial[n]);
    }
    factor[d, d] = left;
  }
  return factor;
}

/** Under this prior, which is LKJ(1), every correlation matrix is as likely as any other. */
real irt_correlation_prior(vector partial, int n_dims) {
  real total = 0;
  int n = 0;
  for (d in 1:n_dims) {
    for (e in 1:(d - 1)) {
      n += 1;
      total -= (n_dims + 1 - e) * log(cosh(partial[n]));
    }
  }
  return total;
}

/**
 * One group's log-likelihood, followed by its gradient. x holds the table, row after row, a matrix
 * whose rows are the traits' means and the covariates' effects, and the traits' covariances, all in
 * the nodes' units.
 *
 * The gradient is the posterior mean of the one that known traits would give (Fisher's identity).
 */
vector irt_propagated(data vector x, int n_rows, int n_terms, int n_dims, int n_sweeps,
                      int with_gradient, data vector nodes, array[,] int blocks, array[] int row_of,
                      data matrix features, array[] int listed_row, array[] int listed_before) {
  int n_nodes = size(nodes);
  int before_means = n_rows * n_nodes;
  int before_covariance = before_means + n_terms * n_dims;
  real spacing = nodes[2] - nodes[1];
  vector[1 + size(x)] found = zeros_vector(1 + size(x));
  matrix[n_dims, n_dims] covariance;
  matrix[n_dims, n_dims] excess;     // of the posteriors' second moments over the covariances
  matrix[n_terms, n_dims] effects;
  matrix[n_dims, n_terms] residual_sums;
  matrix[3, n_nodes] powers;         // of the nodes, from 0 up
  matrix[n_nodes, 3] few_powers;
  matrix[n_nodes, 5] more_powers;
  for (d in 1:n_dims) {
    for (e in 1:n_dims) {
      covariance[d, e] = x[before_covariance + (e - 1) * n_dims + d];
      excess[d, e] = 0;
    }
    for (c in 1:n_terms) {
      effects[c, d] = x[before_means + (d - 1) * n_terms + c];
      residual_sums[d, c] = 0;
    }
  }
  for (q in 1:n_nodes) {
    for (k in 1:5) {
      more_powers[q, k] = nodes[q] ^ (k - 1);
    }
    for (k in 1:3) {
      powers[k, q] = more_powers[q, k];
      few_powers[q, k] = more_powers[q, k];
    }
  }

  for (b in 1:(size(blocks) %/% (n_dims + 1))) {
    int first = (b - 1) * (n_dims + 1) + 1;
    int n = blocks[first, 2];
    int count_column = blocks[first, 3] + 1;
    matrix[n, n_terms] design = block(features, 1, count_column + 1, n, n_terms);
    matrix[n, n_dims] prior_mean = irt_product(design, effects);
    matrix[n_dims, n] residuals;
    // Each pattern's normal approximation, as a column, and the log of its integral.
    matrix[n_dims, n] centre;
    matrix[n_dims * n_dims, n] spread;
    vector[n] log_lik;
    // What stands in it for each trait's items: the coefficients of a quadratic in that trait.
    matrix[3 * n_dims, n] site;
    matrix[2 * n_dims, n] shape;     // each trait's skewness and excess kurtosis
    array[n_dims] matrix[n, n_nodes] of_items;
    for (p in 1:n) {
      log_lik[p] = 0;
      for (k in 1:(n_dims * n_dims)) {
        spread[k, p] = x[before_covariance + k];
      }
      for (d in 1:n_dims) {
        centre[d, p] = prior_mean[p, d];
        shape[2 * d - 1, p] = 0;
        shape[2 * d, p] = 0;
      }
    }

    for (sweep in 1:n_sweeps) {
      for (d in 1:n_dims) {
        int columns_before = blocks[first + d, 3];
        int n_columns = blocks[first + d, 4];
        int form = blocks[first + d, 7];  // that of the first pattern, if each lists its own rows
        int last = sweep == n_sweeps;
        if (n_columns == 0 && form == 0) {
          continue;
        }
        if (sweep == 1 && form > 0) {
          vector[n_nodes] total;
          for (p in 1:n) {
            for (q in 1:n_nodes) {
              total[q] = 0;
            }
            for (k in (listed_before[form + p - 1] + 1):listed_before[form + p]) {
              int before = (listed_row[k] - 1) * n_nodes;
              for (q in 1:n_nodes) {
                total[q] += x[before + q];
              }
            }
            for (q in 1:n_nodes) {
              of_items[d, p, q] = total[q];
            }
          }
        } else if (sweep == 1) {
          matrix[n, n_columns] chosen = block(features, 1, columns_before + 1, n, n_columns);
          matrix[n_columns, n_nodes] used;
          for (q in 1:n_nodes) {
            for (c in 1:n_columns) {
              used[c, q] = x[(row_of[columns_before + c] - 1) * n_nodes + q];
            }
          }
          of_items[d] = irt_product(chosen, used);
        }
        if (sweep == 1) {
          for (p in 1:n) {
            real top = of_items[d, p, 1];
            for (q in 2:n_nodes) {
              top = of_items[d, p, q] > top ? of_items[d, p, q] : top;
            }
            site[3 * d - 2, p] = top;
            site[3 * d - 1, p] = 0;
            site[3 * d, p] = 0;
            log_lik[p] += top;
          }
        }

        // The approximation's marginal, with the items' true likelihood in place of their site.
        matrix[n, 3] cavity;
        for (p in 1:n) {
          real v = spread[(d - 1) * n_dims + d, p];
          cavity[p, 1] = -0.5 * square(centre[d, p]) / v - site[3 * d - 2, p];
          cavity[p, 2] = centre[d, p] / v - site[3 * d - 1, p];
          cavity[p, 3] = -0.5 / v - site[3 * d, p];
        }
        matrix[n, n_nodes] weight = exp(irt_product(cavity, powers) + of_items[d]);
        matrix[n, last ? 5 : 3] moment = irt_product(weight, last ? more_powers : few_powers);

        vector[n_dims] pull;
        for (p in 1:n) {
          real v = spread[(d - 1) * n_dims + d, p];
          real m = moment[p, 2] / moment[p, 1];
          real second = moment[p, 3] / moment[p, 1];
          real w = fmax(second - square(m), 0.1 * square(spacing));
          real log_peak = log(moment[p, 1] * spacing / sqrt(2 * pi() * w));
          real moved = m - centre[d, p];
          log_lik[p] += log_peak + 0.5 * log(w / v);
          site[3 * d - 2, p] = log_peak - 0.5 * square(m) / w - cavity[p, 1];
          site[3 * d - 1, p] = m / w - cavity[p, 2];
          site[3 * d, p] = -0.5 / w - cavity[p, 3];
          for (e in 1:n_dims) {
            pull[e] = spread[(d - 1) * n_dims + e, p] / v;
            centre[e, p] += pull[e] * moved;
          }
          for (e in 1:n_dims) {
            real change = pull[e] * (w - v);
            for (f in 1:n_dims) {
              spread[(e - 1) * n_dims + f, p] += change * pull[f];
            }
          }
          if (last && w > 0.1 * square(spacing)) {
            real third = moment[p, 4] / moment[p, 1];
            real fourth = moment[p, 5] / moment[p, 1];
            shape[2 * d - 1, p] = (third - m * (3 * second - 2 * square(m))) / (w * sqrt(w));
            shape[2 * d, p]
              = (fourth - m * (4 * third - m * (6 * second - 3 * square(m)))) / square(w) - 3;
          }
        }
        if (last && with_gradient && form > 0) {
          vector[n_nodes] persons;
          for (p in 1:n) {
            real share = features[p, count_column] / moment[p, 1];
            for (q in 1:n_nodes) {
              persons[q] = share * weight[p, q];
            }
            for (k in (listed_before[form + p - 1] + 1):listed_before[form + p]) {
              int before = 1 + (listed_row[k] - 1) * n_nodes;
              for (q in 1:n_nodes) {
                found[before + q] += persons[q];
              }
            }
          }
        } else if (last && with_gradient) {
          matrix[n_columns, n] share;
          for (p in 1:n) {
            real persons = features[p, count_column] / moment[p, 1];
            for (c in 1:n_columns) {
              share[c, p] = features[p, columns_before + c] * persons;
            }
          }
          matrix[n_columns, n_nodes] expected = irt_product(share, weight);
          for (q in 1:n_nodes) {
            for (c in 1:n_columns) {
              found[1 + (row_of[columns_before + c] - 1) * n_nodes + q] += expected[c, q];
            }
          }
        }
      }
    }

    for (p in 1:n) {
      real count = features[p, count_column];
      for (d in 1:n_dims) {
        real residual = centre[d, p] - prior_mean[p, d];
        residuals[d, p] = count * residual;
        // What the normal approximation misses, where two traits are both skewed or long-tailed.
        for (e in 1:(d - 1)) {
          real r = spread[(d - 1) * n_dims + e, p]
                   / sqrt(spread[(d - 1) * n_dims + d, p] * spread[(e - 1) * n_dims + e, p]);
          log_lik[p] += r * square(r) * (shape[2 * d - 1, p] * shape[2 * e - 1, p] / 6
                                         + r * shape[2 * d, p] * shape[2 * e, p] / 24);
        }
        for (e in 1:(with_gradient * n_dims)) {
          excess[e, d] += count * (spread[(d - 1) * n_dims + e, p] - covariance[e, d]
                                   + residual * (centre[e, p] - prior_mean[p, e]));
        }
      }
      found[1] += count * log_lik[p];
    }
    if (with_gradient) {
      matrix[n_dims, n_terms] of_block = irt_product(residuals, design);
      for (c in 1:n_terms) {
        for (d in 1:n_dims) {
          residual_sums[d, c] += of_block[d, c];
        }
      }
    }
  }

  matrix[n_dims, n_dims] precision = irt_inverse(covariance);
  matrix[n_dims, n_terms] by_means = irt_product(precision, residual_sums);
  matrix[n_dims, n_dims] by_covariance = irt_product(irt_product(precision, excess), precision);
  for (d in 1:n_dims) {
    for (c in 1:n_terms) {
      found[1 + before_means + (d - 1) * n_terms + c] = by_means[d, c];
    }
    for (e in 1:n_dims) {
      found[1 + before_covariance + (d - 1) * n_dims + e] = 0.5 * by_covariance[e, d];
    }
  }
  return found;
}

/** The vectors have the first trait's values first. */
real irt_traits_log_lik(array[] matrix tables, vector means, vector sds, vector coefficient,
                        vector partial, vector severity, tuple(vector, vector) frames,
                        array[] int frame, data vector nodes, data vector summed, int n_sweeps,
                        int with_gradient, tuple(array[,] int, array[] int, array[] int) blocks,
                        data matrix features, tuple(array[] int, array[] int, array[] int) forms,
                        tuple(array[] int, array[] int) rated_rows) {
  int n_groups = size(frame);
  int n_dims = size(means) %/% n_groups;
  int n_terms = 1 + size(coefficient) %/% n_dims;
  int n_rows = rows(tables[1]);
  matrix[n_dims, n_dims] factor = irt_correlation_factor(partial, n_dims);
  int n_raters = size(severity);
  real mean_severity = sum(severity) / max(n_raters, 1);
  real total = 0;
  for (g in 1:n_groups) {
    vector[n_rows * size(nodes) + n_terms * n_dims + n_dims * n_dims + n_raters] x;
    vector[n_dims] sd;
    int n = 0;
    for (r in 1:n_rows) {
      for (q in 1:size(nodes)) {
        n += 1;
        x[n] = tables[frame[g], r, q];
      }
    }
    for (d in 1:n_dims) {
      int f = (d - 1) * size(tables) + frame[g];
      sd[d] = sds[(d - 1) * n_groups + g] / frames.2[f];
      x[n + 1] = (means[(d - 1) * n_groups + g] - frames.1[f]) / frames.2[f];
      for (c in 2:n_terms) {
        x[n + c] = coefficient[(d - 1) * (n_terms - 1) + c - 1] / frames.2[f];
      }
      n += n_terms;
    }
    for (d in 1:n_dims) {
      for (e in 1:n_dims) {
        real correlation = 0;
        for (k in 1:min(d, e)) {
          correlation += factor[d, k] * factor[e, k];
        }
        n += 1;
        x[n] = sd[d] * sd[e] * correlation;
      }
    }
    for (r in 1:n_raters) {
      x[n + r] = (mean_severity - severity[r]) / (frames.2[frame[g]] * (nodes[2] - nodes[1]));
    }
    array[2, size(x)] int digits = irt_digits(x);
    if (n_raters > 0) {
      tuple(array[size(rated_rows.1)] int, array[n_raters + 1] int, int, int) rated
        = (rated_rows.1, rated_rows.2, irt_node_at(summed[1], nodes) - 1,
           irt_node_at(summed[2], nodes) - irt_node_at(summed[1], nodes));
      total += irt_tangent(x, irt_frozen(digits), irt_rated_gradient(
        irt_frozen(digits),
        irt_propagated(
          irt_rated_table(irt_frozen(digits), n_rows, size(nodes), size(summed), rated),
          size(rated.1), n_terms, n_dims, n_sweeps, with_gradient, summed,
          blocks.1[(blocks.2[g] + 1):blocks.2[g + 1]], blocks.3, features, forms.1, forms.2),
        n_rows, size(nodes), size(summed), rated, with_gradient));
    } else {
      total += irt_tangent(x, irt_frozen(digits), irt_propagated(
        irt_frozen(digits), n_rows, n_terms, n_dims, n_sweeps, with_gradient, summed,
        blocks.1[(blocks.2[g] + 1):blocks.2[g + 1]], blocks.3, features, forms.1, forms.2));
    }
  }
  return is_nan(total) ? negative_infinity() : total;
}
