// The graded response model: P(Y >= r) = F(slope * (trait - threshold[r])), thresholds ordered.
functions {
  #include include/functions.stan
  #include include/ordinal.stan
  #include include/shared.stan
  #include include/guessing.stan
  #include include/ordered.stan

  vector item_log_prob(vector distance, int link) {
    // P(Y = r) = P(Y >= r) - P(Y >= r + 1).
    return log_F_differences(distance, link);
  }
}
data {
  #include include/data.stan
  #include include/scales.stan
}
transformed data {
  #include include/transformed_data.stan
}
parameters {
  #include include/persons.stan
  vector<lower=0>[n_slopes] slope;
  vector<multiplier=location_units(slope, free_item)>[n_free_items] raw_middle;
  vector<lower=0>[n_free_steps - n_free_items] raw_gap;
  vector<multiplier=location_units(slope, located_item)>[n_locations] location;
  vector<lower=0>[n_shared_steps - n_scales] raw_spacing;
  vector<lower=0, upper=most_guessing(raw_middle, -1, slope, irt_guessed)>[irt_n_guessed]
    irt_par_guessing;
}
transformed parameters {
  vector[n_shared_steps] shared_threshold = centred_thresholds(raw_spacing, scale_steps);
  vector[n_steps] threshold
    = shared ? location_plus_shared(location, shared_threshold, step_item, shared_step)
             : ordered_thresholds_jacobian(raw_middle, raw_gap, slope, n_categories, middle_step);
  threshold = less_guessing_jacobian(threshold, -1, irt_par_guessing, slope, irt_guessed);
}
model {
  // By default the items share a learned mean and spread. See include/priors.stan.
  slope ~ slope_prior(priors);
  if (shared) {
    location ~ location_prior(priors, irt_properties);
    shared_threshold ~ normal(0, 3);
  } else {
    threshold ~ location_prior(priors, irt_properties);
  }
  #include include/trait.stan
  matrix[n_rows, cols(trait)] log_prob
    = response_log_prob(trait, threshold, slope, n_categories, link);
  #include include/likelihood.stan
}
generated quantities {
  #include include/outputs.stan
  if (emit) {
    #include include/trait.stan
    matrix[n_rows, cols(trait)] log_prob
      = response_log_prob(trait, threshold, slope, n_categories, link);
    #include include/emit.stan
  }
}
