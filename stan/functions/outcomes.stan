// tuned/outcomes.hpp computes these two functions, each with its gradient in one pass.

/**
 * The log-odds of the left system's expected share of the win, for each cell.
 *
 * @param own the labelers' own views of the systems, after a 0 for "none"
 * @param of_controls what the controls add, or an empty vector
 */
vector leads(vector score, vector discrimination, vector position_bias, vector own,
             vector of_controls, array[] int labeler, array[] int left, array[] int right,
             array[] int own_left, array[] int own_right, vector sided) {
  vector[size(labeler)] lead = discrimination[labeler] .* (score[left] - score[right])
                               + own[own_left] - own[own_right] + sided .* position_bias[labeler];
  return rows(of_controls) ? lead + of_controls : lead;
}

/**
 * The log-likelihood of pairwise votes, with Davidson's (1970) ties.
 *
 * @param counts the votes for the left, for a tie and for the right, in three columns
 * @param tie each labeler's log-odds of a tie between equals
 */
real outcomes_log_likelihood(matrix counts, vector lead, vector tie, array[] int labeler) {
  vector[rows(lead)] odds = exp(tie)[labeler];
  vector[rows(lead)] natural = lead / 2 + asinh(odds .* sinh(lead / 2));
  return dot_product(counts[ : , 1] - counts[ : , 3], natural)
         + dot_product(counts[ : , 2], tie[labeler])
         - dot_product(counts * rep_vector(1, 3), log(cosh(natural) + odds));
}
