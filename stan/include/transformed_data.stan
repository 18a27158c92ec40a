int n_rows = sum(n_categories);
int n_steps = n_rows - n_items;
int n_traits = max(irt_frame) * irt_n_nodes;  // the number of trait values: cols(trait)
int irt_n_normals = irt_n_dims * irt_n_groups;
int irt_n_frames = irt_n_dims * max(irt_frame);
int irt_n_table_rows = irt_n_bundled > 0 ? irt_n_bundled : n_rows + irt_n_anchor_rows;
real item_prior_sd = priors == 3 ? 1 : 3;     // for a model that gives its items independent priors

array[n_items] int each_item = linspaced_int_array(n_items, 1, max(n_items, 1));
array[n_steps] int step_item = irt_step_items(n_categories);

matrix[30 * irt_n_words, irt_n_columns] irt_features
  = irt_unpacked(irt_words, irt_n_words, irt_numbers, irt_number_start);
vector[irt_n_columns] irt_feature_totals = irt_column_sums(irt_features);
