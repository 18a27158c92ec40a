// Declares trait, which has a row for each item and a column for each trait value. The model's
// log_prob has the same columns, and a row for each category: item after item, lowest first.
vector[n_groups] group_centre = group_centres(trait_mean, group_mean);
vector[n_groups] group_spread = group_spreads(trait_sd, n_groups);
real node_unit
  = sqrt(square(group_spread[1]) + sum_of_squares(group_mean) + sum_of_squares(coefficient));
vector[n_nodes] node = times(nodes, scaled_nodes ? node_unit : 1);
matrix[n_items, n_traits] trait = item_trait(node, dif, n_items, n_versions);
