// The items whose parameters are estimated. Anchored items are not among them.
int<lower=0> n_items;
array[n_items] int<lower=2> n_categories;
array[n_items] int<lower=1> middle_step;   // the step nearest to each item's median response
array[n_items] int<lower=1> commonest_category;
// The responses in each category. One unit tells as much about a threshold as its prior does.
array[sum(n_categories)] real<lower=0> category_count;
int<lower=0, upper=n_items> n_slopes;      // n_items with --slopes, and otherwise 0

// Options.
int<lower=1, upper=2> link;                // logit, probit
int<lower=1, upper=3> gamma_kind;          // softplus, exp, identity
int<lower=1, upper=3> priors;              // default, wide, paper
int<lower=0, upper=1> emit;                // whether generated quantities are computed

#include include/internal/data.stan
