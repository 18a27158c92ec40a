#include include/log_lik.stan
log_lik = total_log_lik;
trait_unit = node_unit;
if (emit_table) {
  table = log_prob;
}
