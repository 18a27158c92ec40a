// The partial credit model: P(Y = r | Y is r - 1 or r) = F(slope * (trait - threshold[r])).
// The thresholds are free, so they may come out reversed.
functions {
  #include include/functions.stan
  #include include/ordinal.stan
  #include include/shared.stan
  #include include/guessing.stan
  #include include/contrasts.stan

  vector item_log_prob(vector distance, int link) {
    // The log odds of each category against the one below add up to its log weight.
    vector[size(distance) + 1] log_weight;
    log_weight[1] = 0;
    for (r in 1:size(distance)) {
      log_weight[r + 1] = log_weight[r] + log_odds(distance[r], link);
    }
    return normalised(log_weight);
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
  vector<multiplier=location_units(slope, free_step_item)>[n_free_steps] raw_contrast;
  vector<multiplier=location_units(slope, located_item)>[n_locations] location;
  vector[n_shared_steps - n_scales] raw_spacing;
  vector<lower=0, upper=most_guessing(raw_contrast, -1, slope, irt_guessed)>[irt_n_guessed]
    irt_par_guessing;
}
transformed parameters {
  vector[n_shared_steps] shared_threshold = centred_thresholds(raw_spacing, scale_steps);
  vector[n_steps] threshold
    = shared ? location_plus_shared(location, shared_threshold, step_item, shared_step)
             : thresholds_from(raw_contrast, n_categories, commonest_category, category_count);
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
