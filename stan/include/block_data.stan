// The responses, as blocks of distinct patterns that share a group, a count and a window of nodes.

// Where each item's rows are in the table, which has the anchored items last.
int<lower=0> n_all_items;
int<lower=0> n_all_steps;
array[n_all_items] int lowest_row;
array[n_all_steps] int step_row;           // every category but the lowest
array[n_all_steps] int step_lowest_row;    // the lowest category of the same item

int<lower=0, upper=1> sufficient;          // the sum score says all about the trait
vector[n_groups * n_all_steps] step_total; // persons in each category, group after group
vector[n_groups] score_total;
vector[n_groups * n_covariates * n_covariates] covariate_gram;

// A form lists the features of the items that every pattern of a block answered.
int<lower=0> n_forms;
array[n_forms + 1] int form_start;         // the number of entries before each form's own
array[form_start[n_forms + 1]] int form_feature;
array[n_groups + 1] int group_form_start;  // the number of forms before each group's own

// In a sparse design, the table at a few nodes times fill_weight gives it at all that are summed
// over. Each pattern then has a form of its own, and a block names the first.
int<lower=0> n_summed_nodes;
vector[n_summed_nodes] summed_nodes;
int<lower=0, upper=1> nodes_filled;
matrix[nodes_filled * n_nodes, nodes_filled * n_summed_nodes] fill_weight;

// Each block's count, number of patterns, first and last column of x, first and last node, and
// form within its group.
int<lower=0> n_blocks;
array[n_blocks, 7] int block;
array[n_groups + 1] int block_start;       // the number of blocks before each group's own

// The blocks' features stand side by side in x. Its 0/1 columns arrive 30 rows to an integer.
int<lower=0> n_columns;
array[n_columns] int feature;
int<lower=0> n_words;
array[n_columns * n_words] int packed;
int<lower=0> n_numeric;
vector[n_numeric] numeric;                 // the columns that hold scores or covariates
array[n_columns] int numeric_start;        // where a column starts in numeric, or -1
