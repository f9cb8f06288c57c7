// Labelers' answer probabilities for one kind of vote. A matrix has a row per
// (labeler, question, true class) and a column per answer, the right one first.

/** The R rows of kind v, from a vector in which that kind begins at start[v]. */
matrix rows_of(vector values, array[] int start, int v, int R) {
  return to_matrix(values[start[v] : start[v + 1] - 1], R, (start[v + 1] - start[v]) %/% R);
}

/**
 * Add the rows' dirichlet(alpha) prior, and return their log-probabilities.
 *
 * The reparameterisation follows alpha. So it is centred for a busy labeler and non-centred for an
 * idle one, and neither makes a funnel.
 *
 * @param log_gamma_of_sum lgamma of a row's sum of alpha; any constant where alpha is data
 */
vector answers_lp(matrix raw, matrix alpha, matrix expected_votes, real log_gamma_of_sum) {
  vector[num_elements(alpha)] log_p
    = to_vector(log_probabilities(reparam_log_odds_lp(raw, reparam_for(alpha + expected_votes))));
  target += dot_product(to_vector(alpha), log_p);
  target += rows(alpha) * log_gamma_of_sum - sum(lgamma(alpha));
  return log_p;
}

/** The log-odds that answers_lp gave these rows, whose counts are alpha + expected_votes. */
vector answer_log_odds(matrix raw, matrix counts) {
  return to_vector(reparam_log_odds(raw, reparam_for(counts)).1);
}
