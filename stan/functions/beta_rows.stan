/**
 * Chances of a yes, from their raw values, under Beta(alpha, beta) priors.
 * tuned/beta_rows.hpp computes the same function, with its gradient.
 *
 * @return each log-chance of a no, then each of a yes, and last their log density up to a constant
 */
vector beta_rows(matrix raw, array[] matrix reparam, vector alpha, vector beta) {
  tuple(matrix[rows(raw), 1], real) log_odds = reparam_log_odds(raw, reparam);
  vector[rows(raw)] log_no = -log(1 + exp(log_odds.1[ : , 1]));
  vector[rows(raw)] log_yes = log_no + log_odds.1[ : , 1];
  real log_density = log_odds.2 + dot_product(alpha, log_yes) + dot_product(beta, log_no);
  return append_row(append_row(log_no, log_yes), log_density);
}
