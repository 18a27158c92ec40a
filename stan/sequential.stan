// The sequential model: P(Y >= r | Y >= r - 1) = F(slope * (trait - threshold[r])).
// The thresholds are free, so they may come out reversed.
functions {
  #include include/functions.stan
  #include include/ordinal.stan
  #include include/shared.stan
  #include include/guessing.stan

  vector item_log_prob(vector distance, int link) {
    // To end in a category is to pass every step up to it, and to fail the next if there is one.
    vector[size(distance) + 1] log_prob;
    log_prob[1] = 0;
    for (r in 1:size(distance)) {
      real log_pass = log_F(distance[r], link);
      log_prob[r + 1] = log_prob[r] + log_pass;
      log_prob[r] += log1m_F(distance[r], log_pass, link);
    }
    return log_prob;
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
  vector<multiplier=location_units(slope, free_step_item)>[n_free_steps] raw_threshold;
  vector<multiplier=location_units(slope, located_item)>[n_locations] location;
  vector[n_shared_steps - n_scales] raw_spacing;
  vector<lower=0, upper=most_guessing(raw_threshold, -1, slope, irt_guessed)>[irt_n_guessed]
    irt_par_guessing;
}
transformed parameters {
  vector[n_shared_steps] shared_threshold = centred_thresholds(raw_spacing, scale_steps);
  vector[n_steps] threshold
    = shared ? location_plus_shared(location, shared_threshold, step_item, shared_step)
             : raw_threshold;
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
