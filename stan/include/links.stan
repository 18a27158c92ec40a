// The link's distribution function F, on the log scale. link is 1 for logit and 2 for probit.

/** log F(x). erfc is exact, but underflows below -37. */
real log_F(real x, int link) {
  if (link == 1) {
    return log_inv_logit(x);
  }
  return x > -30 ? log(0.5 * erfc(-x / sqrt2())) : std_normal_lcdf(x);
}

/** log(1 - F(x)), given log_yes = log F(x). */
real log1m_F(real x, real log_yes, int link) {
  return link == 1 ? log_yes - x : log_F(-x, link);
}

/** log(F(x) / (1 - F(x))). */
real log_odds(real x, int link) {
  return link == 1 ? x : log_F(x, link) - log_F(-x, link);
}
