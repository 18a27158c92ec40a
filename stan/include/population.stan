vector<lower=0>[n_groups - unit_sd] trait_sd;
vector[anchored] trait_mean;
vector[n_groups - 1] group_mean;           // against the first group
vector[n_covariates] coefficient;          // of centred and scaled covariates
vector[n_items * (n_versions - 1)] dif;    // how much harder an item is than in the first group
