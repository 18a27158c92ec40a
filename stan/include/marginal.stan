// The likelihood with the trait integrated out. docs/method.md derives the form used here, and
// block_data.stan describes the data arguments.

/**
 * One group's table, with the anchored items last. Where the kernel will subtract its entries
 * from one another, none is below -700: larger ones would leave nothing but rounding error.
 */
matrix group_table(matrix log_prob, data matrix anchor_log_prob, int version, int sufficient) {
  int n_nodes = cols(anchor_log_prob);
  matrix[rows(log_prob) + rows(anchor_log_prob), n_nodes] own;
  for (q in 1:n_nodes) {
    for (r in 1:rows(log_prob)) {
      real entry = log_prob[r, (version - 1) * n_nodes + q];
      own[r, q] = entry < -700 && !sufficient ? -700 : entry;
    }
    for (r in 1:rows(anchor_log_prob)) {
      own[rows(log_prob) + r, q] = anchor_log_prob[r, q];
    }
  }
  return own;
}

/**
 * What each feature of a pattern adds to its log joint density at each node. The features are its
 * covariates, its categories above the lowest (or only its sum score, where that is sufficient)
 * and the items it answered. Moving the trait's mean by shift SDs adds shift * z to the normal log
 * weight, less a constant.
 */
matrix feature_effects(matrix log_prob, vector node, vector z, vector shift, int sufficient,
                       array[] int lowest_row, array[] int step_row, array[] int step_lowest_row) {
  int n_higher = sufficient ? 1 : size(step_row);
  matrix[size(shift) + n_higher + size(lowest_row), size(node)] effect;
  for (q in 1:size(node)) {
    for (c in 1:size(shift)) {
      effect[c, q] = shift[c] * z[q];
    }
    for (s in 1:n_higher) {
      effect[size(shift) + s, q]
        = sufficient ? node[q] : log_prob[step_row[s], q] - log_prob[step_lowest_row[s], q];
    }
    for (i in 1:size(lowest_row)) {
      effect[size(shift) + n_higher + i, q] = log_prob[lowest_row[i], q];
    }
  }
  return effect;
}

/** The summed effects of each form's features, for the n_forms that follow the first n_before. */
matrix form_effects(matrix effect, array[] int form_feature, array[] int form_start, int n_before,
                    int n_forms) {
  matrix[n_forms, cols(effect)] shared;
  vector[rows(effect)] terms;
  // With the nodes outermost, one column of effects stays in the processor's cache.
  for (q in 1:cols(effect)) {
    for (f in 1:n_forms) {
      int start = form_start[n_before + f];
      int n_terms = form_start[n_before + f + 1] - start;
      for (n in 1:n_terms) {
        terms[n] = effect[form_feature[start + n], q];
      }
      shared[f, q] = sum(terms[1:n_terms]);
    }
  }
  return shared;
}

/**
 * Each node's log weight. Covariates move the weights, which must then be the normal density
 * itself. Otherwise they are made to sum to one, which stays right however small the SD gets.
 */
vector log_weights(vector z, int n_covariates) {
  vector[size(z)] log_weight;
  for (q in 1:size(z)) {
    log_weight[q] = -0.5 * square(z[q]);
  }
  real log_total = n_covariates > 0 ? log(sqrt(2 * pi()) / (z[2] - z[1])) : log_sum_exp(log_weight);
  for (q in 1:size(z)) {
    log_weight[q] -= log_total;
  }
  return log_weight;
}

vector z_scores(vector node, real centre, real sigma) {
  vector[size(node)] z;
  for (q in 1:size(node)) {
    z[q] = (node[q] - centre) / sigma;
  }
  return z;
}

/**
 * The sum over a block's patterns of log_sum_exp(x * effect + log_weight + the effects of its
 * form). Stan's fused GLM gives the first node's column minus that, with analytic gradients.
 */
real block_log_lik(array[] int block, matrix effect, matrix shared, vector log_weight,
                   array[] int feature, data matrix x, data vector x_total) {
  int n_features = block[4] - block[3] + 1;
  int n_nodes = block[6] - block[5] + 1;
  matrix[n_features, n_nodes] beta;
  vector[n_nodes] alpha;
  for (q in 1:n_nodes) {
    alpha[q] = shared[block[7], block[5] + q - 1] + log_weight[block[5] + q - 1];
    for (f in 1:n_features) {
      beta[f, q] = effect[feature[block[3] + f - 1], block[5] + q - 1];
    }
  }
  real first_node = block[2] * alpha[1];
  for (f in 1:n_features) {
    first_node += x_total[block[3] + f - 1] * beta[f, 1];
  }
  return first_node - categorical_logit_glm_lpmf(1 | x[1:block[2], block[3]:block[4]], alpha, beta);
}

/**
 * The same for a block in which each pattern has a form of its own. Its effects are added up at a
 * few nodes, and the GLM's product fills in the others.
 */
real filled_block_log_lik(array[] int block, matrix effect, matrix shared, vector log_weight,
                          data matrix x, data matrix fill_weight) {
  matrix[block[2], cols(effect)] own;
  vector[block[2]] terms;
  vector[block[6] - block[5] + 1] alpha;
  for (q in 1:size(alpha)) {
    alpha[q] = log_weight[block[5] + q - 1];
  }
  real first_node = block[2] * alpha[1];
  for (q in 1:cols(effect)) {
    for (p in 1:block[2]) {
      terms[p] = shared[block[7] + p - 1, q];
      for (c in block[3]:block[4]) {
        terms[p] += x[p, c] * effect[c - block[3] + 1, q];
      }
      own[p, q] = terms[p];
    }
    first_node += fill_weight[q, block[5]] * sum(terms);
  }
  return first_node
         - categorical_logit_glm_lpmf(1 | own, alpha, fill_weight[1:cols(effect), block[5]:block[6]]);
}

/** The table is at node, and the sum runs over grid. They differ only where nodes are filled in. */
real marginal_log_lik(matrix log_prob, vector node, vector grid, data matrix fill_weight,
                      vector centre, vector spread, vector coefficient,
                      data matrix anchor_log_prob, array[] int lowest_row, array[] int step_row,
                      array[] int step_lowest_row, int sufficient, data vector step_total,
                      data vector score_total, data vector covariate_gram,
                      array[] int form_feature, array[] int form_start,
                      array[] int group_form_start, array[,] int block, array[] int block_start,
                      array[] int feature, data matrix x, data vector x_total) {
  int n_nodes = size(node);
  int n_covariates = size(coefficient);
  real total = 0;
  for (g in 1:size(spread)) {
    matrix[rows(log_prob) + rows(anchor_log_prob), n_nodes] own
      = group_table(log_prob, anchor_log_prob, cols(log_prob) > n_nodes ? g : 1, sufficient);
    // A density that is narrower than the grid could sum to far more than one.
    real sigma = n_covariates > 0 ? fmax(spread[g], 0.7 * (grid[2] - grid[1])) : spread[g];
    vector[n_covariates] shift;
    for (c in 1:n_covariates) {
      shift[c] = coefficient[c] / sigma;
    }
    // The constant that feature_effects leaves out: half of each person's squared shift.
    for (c in 1:n_covariates) {
      for (d in 1:n_covariates) {
        total -= 0.5 * covariate_gram[((g - 1) * n_covariates + c - 1) * n_covariates + d]
                 * shift[c] * shift[d];
      }
    }
    if (sufficient) {
      // The log odds of category r against the lowest are r * trait plus a constant, which any
      // one node reveals.
      int q = (n_nodes + 1) %/% 2;
      total -= score_total[g] * node[q];
      for (s in 1:size(step_row)) {
        total += step_total[(g - 1) * size(step_row) + s]
                 * (own[step_row[s], q] - own[step_lowest_row[s], q]);
      }
    }
    matrix[n_covariates + (sufficient ? 1 : size(step_row)) + size(lowest_row), n_nodes] effect
      = feature_effects(own, node, z_scores(node, centre[g], sigma), shift, sufficient, lowest_row,
                        step_row, step_lowest_row);
    int n_forms = group_form_start[g + 1] - group_form_start[g];
    matrix[n_forms, n_nodes] shared
      = form_effects(effect, form_feature, form_start, group_form_start[g], n_forms);
    vector[size(grid)] log_weight = log_weights(z_scores(grid, centre[g], sigma), n_covariates);
    for (b in (block_start[g] + 1):block_start[g + 1]) {
      total += block[b, 1] * (
        cols(fill_weight) > 0
        ? filled_block_log_lik(block[b], effect, shared, log_weight, x, fill_weight)
        : block_log_lik(block[b], effect, shared, log_weight, feature, x, x_total));
    }
  }
  return total;
}
