/**
 * Log-probabilities from log-odds against a reference outcome.
 *
 * Against the likeliest outcome the log-odds of a Dirichlet are nearly independent,
 * which suits a diagonal metric and mean-field ADVI. This map's Jacobian is the product
 * of the probabilities, so p ~ dirichlet(alpha) becomes target += sum(alpha .* log(p)).
 *
 * @param log_odds a row per distribution, and a column per outcome but the reference
 * @return the same rows, with the reference as the first column
 */
matrix log_probabilities(matrix log_odds) {
  vector[rows(log_odds)] log_reference = -log1p(exp(log_odds) * ones_vector(cols(log_odds)));
  return append_col(log_reference, log_odds + rep_matrix(log_reference, cols(log_odds)));
}

/**
 * The likelihood's table, from rows whose first outcome is the right answer.
 *
 * @param log_p a row per (labeler, question, true class), and a column per answer
 * @param table_order the position in to_vector(log_p) of each entry of the table
 */
matrix as_table(matrix log_p, array[] int table_order, int K) {
  return to_matrix(to_vector(log_p)[table_order], K, size(table_order) %/% K);
}
