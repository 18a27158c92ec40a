vector[irt_n_probes] irt_probe;                       // empty while sampling
// With several traits, each of the next five has the first trait's values first.
vector<lower=0>[irt_n_dims * (irt_n_groups - irt_unit_sd)] trait_sd;
vector[irt_n_dims * irt_anchored] trait_mean;
vector[irt_n_shapes] trait_shape;                     // empty for a normal population
vector[irt_n_dims * (irt_n_groups - 1)] group_mean;   // against the first group
vector[irt_n_dims * irt_n_covariates] coefficient;    // of centred and scaled covariates
vector[choose(irt_n_dims, 2)] irt_par_partial;        // see irt_correlation_factor
vector<lower=0>[irt_n_testlets] irt_par_testlet_sd;
vector[irt_n_raters] irt_par_severity;                // taken from their mean before any use
vector[irt_dif * n_items * (irt_n_groups - 1)] dif;   // how much harder than in the first group
vector[irt_dif * n_slopes * (irt_n_groups - 1)] irt_par_slope_dif;  // and how much steeper, as a log
