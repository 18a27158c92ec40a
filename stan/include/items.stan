// Building blocks for the model files.

/** The table of binary items with P(1) = F(x), where x has a row for each item. */
matrix binary_log_prob(matrix x, int link) {
  matrix[2 * rows(x), cols(x)] log_prob;
  for (q in 1:cols(x)) {
    for (i in 1:rows(x)) {
      log_prob[2 * i, q] = log_F(x[i, q], link);
      log_prob[2 * i - 1, q] = log1m_F(x[i, q], log_prob[2 * i, q], link);
    }
  }
  return log_prob;
}

/** x times item i's slope. Without --slopes there are none, and x stays as it is. */
real sloped(real x, vector slope, int i) {
  return size(slope) > 0 ? slope[i] * x : x;
}

/**
 * A location divided by this is about the normal score of a response proportion, which the data fix
 * well however flat or steep item i is: slope * trait has variance slope^2, and the logistic
 * distribution about 3.
 */
real location_unit(vector slope, int i) {
  return size(slope) > 0 ? sqrt(1 + 3 / square(slope[i])) : 1;
}

/**
 * The units in which the sampler moves the listed items' locations, as a multiplier in a
 * declaration. In a long test they also shrink as all the slopes grow together, just as the
 * locations do. Otherwise, with more items than persons, the mode would have absurd slopes.
 */
vector location_units(vector slope, array[] int item) {
  int n_slopes = size(slope);
  real total = 0;
  for (i in 1:n_slopes) {
    total += log(slope[i]);
  }
  real typical = exp(total / max(n_slopes, 1));
  real common = ((square(typical) + 3) / 4) ^ (-0.5 * n_slopes / (n_slopes + 10));
  vector[size(item)] unit;
  for (n in 1:size(item)) {
    unit[n] = n_slopes > 0 ? common * location_unit(slope, item[n]) : 1;
  }
  return unit;
}

/** Fishburn's gamma function. kind is 1 for softplus, 2 for exp and 3 for the identity. */
real fishburn_gamma(real x, int kind) {
  if (kind == 1) {
    return log1p_exp(x) / log(2);
  }
  return kind == 2 ? exp(x) : x;
}
