// A way to hand Stan a gradient that was worked out by hand.
//
// Stan records every operation on a parameter, which is far slower than the operation. It records
// none on integers. So values are read off into integers, a function and its gradient are computed
// from those as from data, and the function is replaced by its tangent there.

/** Each value between -1024 and 1024, in units of 2^-20 and a remainder in units of 2^-34. */
array[,] int irt_digits(vector x) {
  array[size(x)] int high = rep_array(-1073741824, size(x));
  array[size(x)] int low = rep_array(0, size(x));
  // With the values innermost, no comparison has to wait for the one before.
  int bit = 1073741824;
  while (bit > 0) {
    for (n in 1:size(x)) {
      high[n] += bit * (x[n] >= (high[n] + bit) / 1048576.0);
    }
    bit = bit %/% 2;
  }
  bit = 8192;
  while (bit > 0) {
    for (n in 1:size(x)) {
      low[n] += bit * (x[n] >= (high[n] + (low[n] + bit) / 16384.0) / 1048576.0);
    }
    bit = bit %/% 2;
  }
  return {high, low};
}

vector irt_frozen(array[,] int digits) {
  vector[size(digits[1])] x;
  for (n in 1:size(x)) {
    x[n] = (digits[1, n] + digits[2, n] / 16384.0) / 1048576.0;
  }
  return x;
}

/** `found` is a function's value and then its gradient, at `frozen`, which is x to ten decimals. */
real irt_tangent(vector x, data vector frozen, data vector found) {
  real total = 0;
  for (n in 1:size(x)) {
    total += found[n + 1] * (x[n] - frozen[n]);
  }
  return found[1] + total;
}

/** In one place, so that it is compiled once. */
matrix irt_product(matrix a, matrix b) {
  return a * b;
}

/** Of a small covariance matrix, by Gauss and Jordan. Stan's own would take seconds to compile. */
matrix irt_inverse(matrix covariance) {
  int n = rows(covariance);
  matrix[n, n] a = covariance;
  for (k in 1:n) {
    real pivot = a[k, k];
    a[k, k] = 1;
    for (j in 1:n) {
      a[k, j] /= pivot;
    }
    for (i in 1:n) {
      if (i != k) {
        real multiple = a[i, k];
        a[i, k] = 0;
        for (j in 1:n) {
          a[i, j] -= multiple * a[k, j];
        }
      }
    }
  }
  return a;
}
