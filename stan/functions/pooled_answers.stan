/**
 * What answers_lp does under pooled_prior, which is most of a gradient's work.
 * tuned/pooled_answers.hpp computes the same function, with its gradient.
 *
 * @return the rows' log-probabilities, column by column, and then their log density
 */
vector pooled_answers(matrix raw, matrix crowd, vector skill, real log_concentration,
                      real floor_count, matrix expected_votes) {
  int R = rows(expected_votes);
  int A = cols(expected_votes);
  matrix[R, A] alpha = pooled_prior(crowd, skill, log_concentration, floor_count);
  tuple(matrix[R, A - 1], real) log_odds = reparam_log_odds(raw, reparam_for(alpha + expected_votes));
  vector[R * A] log_p = to_vector(log_probabilities(log_odds.1));
  real log_beta = sum(lgamma(alpha)) - R * lgamma(A * floor_count + exp(log_concentration));
  return append_row(log_p, log_odds.2 + dot_product(to_vector(alpha), log_p) - log_beta);
}
