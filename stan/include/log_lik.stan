real total_log_lik = n_blocks == 0 ? 0 : marginal_log_lik(
  log_prob, node, times(summed_nodes, scaled_nodes ? node_unit : 1), fill_weight, group_centre,
  group_spread, coefficient, anchor_log_prob, lowest_row, step_row, step_lowest_row, sufficient,
  step_total, score_total, covariate_gram, form_feature, form_start, group_form_start, block,
  block_start, feature, x, x_total);
