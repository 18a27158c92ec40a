// The likelihood with the trait integrated out. docs/method.md derives the form used here,
// and data.stan describes the data arguments.

/**
 * What each feature of a pattern adds to its log joint density at each node. The features are its
 * covariates, its steps (or only its sum score, where that is sufficient) and the items it answered.
 */
matrix irt_feature_effects(matrix log_prob, vector trait, vector tilt, vector coefficient,
                           int sufficient, array[] int lowest_row, array[] int step_row,
                           array[] int step_lowest_row) {
  int n_covariates = size(coefficient);
  int n_higher = sufficient ? 1 : size(step_row);
  matrix[n_covariates + n_higher + size(lowest_row), size(trait)] effect;
  for (q in 1:size(trait)) {
    for (c in 1:n_covariates) {
      effect[c, q] = coefficient[c] * tilt[q];
    }
    for (s in 1:n_higher) {
      effect[n_covariates + s, q]
        = sufficient ? trait[q] : log_prob[step_row[s], q] - log_prob[step_lowest_row[s], q];
    }
    for (i in 1:size(lowest_row)) {
      effect[n_covariates + n_higher + i, q] = log_prob[lowest_row[i], q];
    }
  }
  return effect;
}

/** The summed effects of the features of each of one group's forms. */
matrix irt_form_effects(matrix effect, int group, array[] int feature, array[] int features_before,
                        array[] int forms_before) {
  int n_forms = forms_before[group + 1] - forms_before[group];
  matrix[n_forms, cols(effect)] of_form;
  vector[rows(effect)] terms;
  // With the nodes outermost, one column of effects stays in the processor's cache.
  for (q in 1:cols(effect)) {
    for (f in 1:n_forms) {
      int start = features_before[forms_before[group] + f];
      int n_terms = features_before[forms_before[group] + f + 1] - start;
      for (n in 1:n_terms) {
        terms[n] = effect[feature[start + n], q];
      }
      of_form[f, q] = sum(terms[1:n_terms]);
    }
  }
  return of_form;
}

/**
 * Each node's log weight. Covariates tilt the weights and move the waves, and the weights must then
 * be the density itself. Otherwise they are made to sum to one, which stays right however small the
 * SD gets.
 */
vector irt_log_weights(vector normal_part, matrix wave_effect, real log_wave_total, real spacing,
                       int tilted) {
  vector[size(normal_part)] log_weight = normal_part;
  for (k in 1:(tilted ? 0 : rows(wave_effect) %/% 2)) {
    for (q in 1:size(log_weight)) {
      log_weight[q] += wave_effect[k, q];
    }
  }
  real log_total = tilted ? log_wave_total - log(spacing) : log_sum_exp(log_weight);
  for (q in 1:size(log_weight)) {
    log_weight[q] -= log_total;
  }
  return log_weight;
}

/** What the tilt leaves out of one group's log weights: half of each person's squared shift. */
real irt_tilt_constant(vector coefficient, real sd, int group, data matrix products) {
  real total = 0;
  for (c in 1:size(coefficient)) {
    for (d in 1:size(coefficient)) {
      total += products[group, (c - 1) * size(coefficient) + d] * coefficient[c] * coefficient[d];
    }
  }
  return -0.5 * total / square(sd);
}

/**
 * What a sufficient sum score leaves out of one group's likelihood. The log odds of category r
 * against the lowest are r * trait plus a constant, which any one node reveals.
 */
real irt_score_constant(matrix log_prob, vector trait, int group, data matrix step_total,
                        data vector score_total, array[] int step_row,
                        array[] int step_lowest_row) {
  int q = (size(trait) + 1) %/% 2;
  real total = -score_total[group] * trait[q];
  for (s in 1:size(step_row)) {
    total += step_total[group, s] * (log_prob[step_row[s], q] - log_prob[step_lowest_row[s], q]);
  }
  return total;
}

/**
 * The sum over a block's persons of log_sum_exp(log_weight + the effects of their features). Stan's
 * fused GLM gives the first node's term minus that, with analytic gradients. phase says how far each
 * covariate moves a flexible population's waves, and is empty if there is none of either.
 */
real irt_block_log_lik(array[] int block_facts, matrix effect, matrix of_form, vector log_weight,
                       matrix wave_effect, vector phase, array[] int feature, data matrix features,
                       data vector feature_totals, data matrix fill_weight) {
  int count = block_facts[1];           // the persons who gave each pattern
  int n_patterns = block_facts[2];
  int columns_before = block_facts[3];
  int n_columns = block_facts[4];
  int nodes_before = block_facts[5];
  int n_nodes = block_facts[6];
  int form = block_facts[7];            // counted within the group
  int form_for_each = block_facts[8];   // the patterns have that form and the next ones in turn

  int filled = cols(fill_weight) > 0;
  int n_tabulated = filled ? cols(effect) : n_nodes;
  int skipped = filled ? 0 : nodes_before;
  vector[n_nodes] intercept;
  for (q in 1:n_nodes) {
    intercept[q] = log_weight[nodes_before + q];
  }
  matrix[n_columns, n_tabulated] of_column;
  for (q in 1:n_tabulated) {
    for (c in 1:n_columns) {
      int which = feature[columns_before + c];
      of_column[c, q] = which > 0 ? effect[which, skipped + q] : of_form[form, skipped + q];
    }
  }
  real at_first_node = n_patterns * intercept[1];
  if (!filled) {
    for (c in 1:n_columns) {
      at_first_node += feature_totals[columns_before + c] * of_column[c, 1];
    }
    if (size(phase) == 0) {
      return count * (at_first_node - categorical_logit_glm_lpmf(
        1 | block(features, 1, columns_before + 1, n_patterns, n_columns), intercept, of_column));
    }
  }

  // Each pattern's effects are added up at a few nodes, and the GLM's product fills in the others.
  matrix[n_patterns, filled * n_tabulated] of_pattern;
  vector[n_patterns] terms;
  if (filled && n_columns > 0) {
    of_pattern = block(features, 1, columns_before + 1, n_patterns, n_columns) * of_column;
  }
  for (q in 1:cols(of_pattern)) {
    for (p in 1:n_patterns) {
      if (form_for_each) {
        of_pattern[p, q]
          = n_columns > 0 ? of_pattern[p, q] + of_form[form + p - 1, q] : of_form[form + p - 1, q];
      }
      terms[p] = of_pattern[p, q];
    }
    at_first_node += fill_weight[q, nodes_before + 1] * sum(terms);
  }
  if (size(phase) == 0) {
    return count * (at_first_node - categorical_logit_glm_lpmf(
      1 | of_pattern, intercept, block(fill_weight, 1, nodes_before + 1, n_tabulated, n_nodes)));
  }

  // The cosines and sines of each pattern's phase join the GLM's predictors, in either form.
  int n_waves = rows(wave_effect);
  int n_others = filled ? n_tabulated : n_columns;
  matrix[n_patterns, n_others + n_waves] by_pattern;
  matrix[n_others + n_waves, n_nodes] by_node;
  for (c in 1:n_others) {
    for (p in 1:n_patterns) {
      by_pattern[p, c] = filled ? of_pattern[p, c] : features[p, columns_before + c];
    }
    for (q in 1:n_nodes) {
      by_node[c, q] = filled ? fill_weight[c, nodes_before + q] : of_column[c, q];
    }
  }
  for (p in 1:n_patterns) {
    terms[p] = 0;
    for (c in 1:size(phase)) {
      terms[p] += features[p, columns_before + c] * phase[c];
    }
  }
  matrix[n_patterns, n_waves] wave = irt_cosines_and_sines(terms, n_waves %/% 2);
  for (k in 1:n_waves) {
    for (p in 1:n_patterns) {
      by_pattern[p, n_others + k] = wave[p, k];
      terms[p] = wave[p, k];
    }
    for (q in 1:n_nodes) {
      by_node[n_others + k, q] = wave_effect[k, nodes_before + q];
    }
    at_first_node += sum(terms) * wave_effect[k, nodes_before + 1];
  }
  return count * (at_first_node - categorical_logit_glm_lpmf(1 | by_pattern, intercept, by_node));
}

/** population is what irt_normal_and_waves returns. */
real irt_marginal_log_lik(array[] matrix tables, tuple(vector, vector, vector, real) population,
                          data real frequency, vector coefficient,
                          tuple(vector, vector) frames, array[] int frame, data vector nodes,
                          data tuple(vector, matrix) grid,
                          tuple(array[] int, array[] int, array[] int) item_rows, int sufficient,
                          data tuple(matrix, vector, matrix) totals,
                          tuple(array[] int, array[] int, array[] int) forms,
                          tuple(array[,] int, array[] int, array[] int) blocks,
                          data matrix features, data vector feature_totals) {
  int n_covariates = size(coefficient);
  int n_effects = n_covariates + (sufficient ? 1 : size(item_rows.2)) + size(item_rows.1);
  real total = 0;
  for (g in 1:size(frame)) {
    real origin = frames.1[frame[g]];
    real unit = frames.2[frame[g]];
    real start = origin - population.1[g];
    real spacing = unit * (grid.1[2] - grid.1[1]);
    // A density that is narrower than the grid could sum to far more than one.
    real sd = n_covariates > 0 ? fmax(population.2[g], 0.7 * spacing) : population.2[g];
    vector[size(nodes)] trait;
    for (q in 1:size(nodes)) {
      trait[q] = origin + unit * nodes[q];
    }
    vector[size(nodes)] tilt = irt_log_density_and_tilt(nodes, start, unit, sd).2;
    matrix[size(population.3), size(grid.1)] wave_effect
      = irt_wave_effects(population.3, grid.1, frequency * start / sd, frequency * unit / sd);
    vector[size(grid.1)] log_weight = irt_log_weights(
      irt_log_density_and_tilt(grid.1, start, unit, sd).1, wave_effect, population.4, spacing,
      n_covariates);
    vector[size(population.3) > 0 ? n_covariates : 0] phase;
    for (c in 1:size(phase)) {
      phase[c] = frequency * coefficient[c] / sd;
    }
    matrix[n_effects, size(nodes)] effect = irt_feature_effects(
      tables[frame[g]], trait, tilt, coefficient, sufficient, item_rows.1, item_rows.2, item_rows.3);
    matrix[forms.3[g + 1] - forms.3[g], size(nodes)] of_form
      = irt_form_effects(effect, g, forms.1, forms.2, forms.3);

    total += irt_tilt_constant(coefficient, sd, g, totals.3);
    if (sufficient) {
      total += irt_score_constant(tables[frame[g]], trait, g, totals.1, totals.2, item_rows.2,
                                  item_rows.3);
    }
    for (b in (blocks.2[g] + 1):blocks.2[g + 1]) {
      total += irt_block_log_lik(blocks.1[b], effect, of_form, log_weight, wave_effect, phase,
                                 blocks.3, features, feature_totals, grid.2);
    }
  }
  return total;
}
