// Data that no model file needs to touch. Every name here starts with irt_.

int<lower=0> irt_n_probes;                 // see echo.stan

// The population.
int<lower=1> irt_n_dims;                   // traits
array[n_items] int<lower=1, upper=irt_n_dims> irt_item_dim;
int<lower=0> irt_n_testlets;
int<lower=1> irt_n_groups;
int<lower=0> irt_n_covariates;
int<lower=0, upper=1> irt_anchored;        // anchors set the trait's origin and unit
int<lower=0, upper=1> irt_unit_sd;         // free slopes leave the first group's SD at 1
int<lower=0, upper=1> irt_dif;             // each group has its own version of every item

// Under DIF, the weights under which each later group's log slope ratios have a mean of 0 on
// each trait.
vector[irt_dif * n_slopes * (irt_n_groups - 1)] irt_slope_dif_weight;

// The estimated items that can be guessed.
int<lower=0> irt_n_guessed;
vector[irt_n_guessed] irt_chance;          // of a right answer at random
tuple(array[irt_n_guessed] int,            // the row of the wrong answer
      array[irt_n_guessed] int,            // the item
      int                                  // n_items, or 0 to do without guessing.stan's coordinates
     ) irt_guessed;

// A flexible population, as population.stan describes it. A normal one has no shapes.
int<lower=0> irt_n_shapes;
int<lower=0> irt_n_waves;                  // cosines, and then as many sines
int<lower=0> irt_n_shape_points;
real<lower=0> irt_frequency;               // of the longest wave
tuple(matrix[irt_n_waves, irt_n_shapes],                          // each shape's amplitudes
      vector[irt_n_shape_points],                                 // evenly spaced standard scores
      matrix[irt_n_shape_points, irt_n_shapes]                    // each shape's value at those
     ) irt_shapes;

// The trait values at which the model computes its table. A frame is an origin and a unit for these
// nodes. It follows the mean and SD of the first group that uses it, unless the nodes are fixed.
int<lower=2> irt_n_nodes;
vector[irt_n_nodes] irt_nodes;
int<lower=0, upper=1> irt_nodes_fixed;     // if so, generated quantities hold the table
array[irt_n_groups] int<lower=1> irt_frame;

// The nodes that are summed over. If they are more than those of the table, the table times a
// matrix of weights fills them in. Otherwise that matrix is empty.
int<lower=0> irt_n_summed;
int<lower=0, upper=1> irt_filled;
tuple(vector[irt_n_summed],                                       // nodes
      matrix[irt_filled * irt_n_nodes, irt_filled * irt_n_summed] // weights
     ) irt_grid;

// The anchored items' table, between whose points it is interpolated.
int<lower=0> irt_n_anchor_rows;
int<lower=0> irt_n_anchor_points;
tuple(vector[irt_n_anchor_points],                                // points
      matrix[irt_n_anchor_rows, irt_n_anchor_points],             // log probabilities
      array[irt_n_anchor_rows] int                                // each row's trait
     ) irt_anchors;

// With testlets, the likelihood takes a table with a row for each pattern that a testlet was given.
// Each category of the other items follows as a pattern of its own. With raters, the table may have
// a row for each sheet, which is all that one rater said of one person.
int<lower=0> irt_n_bundled;
int<lower=0> irt_n_bundled_rows;
tuple(array[irt_n_bundled_rows] int,                              // rows, pattern after pattern
      array[irt_n_bundled + 1] int,                               // rows before each pattern's
      array[irt_n_testlets + 1] int,                              // patterns before each testlet's
      array[irt_n_testlets] int                                   // each testlet's trait
     ) irt_bundles;

// With raters, the likelihood takes a table with a row for each category, or sheet, that a rater
// used. The items' table then has more nodes than are summed over, and reaches further.
int<lower=0> irt_n_raters;
int<lower=0> irt_n_rated_rows;
tuple(array[irt_n_rated_rows] int,                                // each one's row in the table
      array[irt_n_raters + 1] int                                 // rows before each rater's
     ) irt_rated;

// What --item-covariates regresses the items' locations on. Without it there are no columns.
int<lower=0> irt_n_properties;
tuple(matrix[n_items, irt_n_properties],                          // an orthonormal basis
      array[n_items] int                                          // each item's steps
     ) irt_properties;

// Where each item is in the table, which has the anchored items last. A step is any category but
// the lowest.
int<lower=0> irt_n_items;
int<lower=0> irt_n_steps;
tuple(array[irt_n_items] int,                                     // each item's lowest row
      array[irt_n_steps] int,                                     // each step's row
      array[irt_n_steps] int                                      // and its item's lowest row
     ) irt_rows;

// Sums over each group's persons. Under traits.stan, those over the blocks' own are taken off.
int<lower=0, upper=1> irt_sufficient;      // the sum score says all about the trait
tuple(matrix[irt_n_groups, irt_n_steps],                          // persons in each step's category
      vector[irt_n_groups],                                       // sum scores
      matrix[irt_n_groups, irt_n_covariates * irt_n_covariates]   // products of covariates
     ) irt_totals;

// The responses are blocks of distinct patterns that share a group, a count and a window of nodes.
// A form lists the features that every pattern of a block has, and feature 0 stands for them all.
// In a sparse design each pattern has a form of its own, and its block names the first.
int<lower=0> irt_n_forms;
int<lower=0> irt_n_form_features;
tuple(array[irt_n_form_features] int,                             // features, form after form
      array[irt_n_forms + 1] int,                                 // features before each form's
      array[irt_n_groups + 1] int                                 // forms before each group's
     ) irt_forms;

// Under traits.stan, a block is followed by one for each trait, which has the same patterns. Its own
// columns are the weight, a 1 and the covariates, and theirs are table rows. With raters they have
// no columns, and each pattern lists its rows as a form, counted over all the groups.
int<lower=0> irt_n_sweeps;                 // of traits.stan over the traits, or 0 for marginal.stan
int<lower=0> irt_n_blocks;
int<lower=0> irt_n_columns;
tuple(array[irt_n_blocks, 8] int,                                 // as irt_block_log_lik names them
      array[irt_n_groups + 1] int,                                // blocks before each group's
      array[irt_n_columns] int                                    // the feature in each column
     ) irt_blocks;

// The blocks' other features stand side by side. A column of 0s and 1s comes 30 rows to an integer.
int<lower=0> irt_n_words;
array[irt_n_columns * irt_n_words] int irt_words;
int<lower=0> irt_n_numbers;
vector[irt_n_numbers] irt_numbers;         // the columns that hold scores or covariates
array[irt_n_columns] int irt_number_start; // where a column starts among those, or -1
