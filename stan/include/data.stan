// The items whose parameters are estimated. Anchored items are not among them.
int<lower=0> n_items;
array[n_items] int<lower=2> n_categories;
array[n_items] int<lower=1> middle_step;   // the step nearest to each item's median response
array[n_items] int<lower=1> commonest_category;
array[sum(n_categories)] int<lower=0> category_count;

// Options.
int<lower=1, upper=2> link;                // logit, probit
int<lower=1, upper=3> gamma_kind;          // softplus, exp, identity
int<lower=1, upper=3> priors;              // default, wide, paper
int<lower=0, upper=1> slopes;

// The population.
int<lower=1> n_groups;
int<lower=1, upper=n_groups> n_versions;   // of each item: one for each group under DIF
int<lower=0> n_covariates;
int<lower=0, upper=1> anchored;            // anchors set the trait's origin and unit

// The trait values at which the model gives its table.
int<lower=2> n_nodes;
vector[n_nodes] nodes;
int<lower=0, upper=1> scaled_nodes;        // in units of the trait's SD, so that they follow it
int<lower=0> n_anchor_rows;
matrix[n_anchor_rows, n_nodes] anchor_log_prob;

// What generated quantities hold.
int<lower=0, upper=1> emit;                // anything at all
int<lower=0, upper=1> emit_table;

#include include/block_data.stan
