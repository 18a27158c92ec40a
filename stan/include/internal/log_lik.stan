matrix[n_rows, n_traits] irt_log_prob = irt_with_guessing(log_prob, irt_par_guessing, irt_guessed.1);
real irt_total = 0;
if (irt_n_blocks > 0) {
  array[max(irt_frame)] matrix[n_rows + irt_n_anchor_rows, irt_n_nodes] irt_item_tables
    = irt_frame_tables(irt_log_prob, irt_nodes, irt_frames, irt_anchors, irt_sufficient);
  array[max(irt_frame)] matrix[irt_n_table_rows, irt_n_nodes] irt_tables
    = irt_bundled_tables(irt_item_tables, irt_par_testlet_sd, irt_frames.2, irt_nodes, irt_bundles);
  if (irt_n_sweeps > 0) {
    irt_total = irt_traits_log_lik(
      irt_tables, irt_mean, irt_sd, coefficient, irt_par_partial, irt_par_severity, irt_frames,
      irt_frame, irt_nodes, irt_grid.1, irt_n_sweeps, irt_with_gradient, irt_blocks, irt_features,
      irt_forms, irt_rated);
    for (irt_g in 1:(irt_sufficient * irt_n_groups)) {
      irt_total += irt_score_constant(irt_item_tables[irt_frame[irt_g]], irt_nodes, irt_g,
                                      irt_totals.1, irt_totals.2, irt_rows.2, irt_rows.3);
    }
  } else {
    irt_total = irt_marginal_log_lik(
      irt_tables, irt_population, irt_frequency, coefficient, irt_frames, irt_frame, irt_nodes,
      irt_grid, irt_rows, irt_sufficient, irt_totals, irt_forms, irt_blocks, irt_features,
      irt_feature_totals);
  }
}
