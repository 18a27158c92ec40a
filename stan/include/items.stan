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
 * The unit in which the sampler moves item i's locations. A location divided by it is about the
 * normal score of a response proportion, which the data fix well however flat or steep the item
 * is: slope * trait has variance slope^2, and the logistic distribution about 3.
 */
real location_unit(vector slope, int i) {
  return size(slope) > 0 ? sqrt(1 + 3 / square(slope[i])) : 1;
}

/** location_unit for each of the listed items, as a multiplier in a declaration. */
vector location_units(vector slope, array[] int item) {
  vector[size(item)] unit;
  for (n in 1:size(item)) {
    unit[n] = location_unit(slope, item[n]);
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
