/**
 * The log-likelihood of pairwise votes, with Davidson's (1970) ties.
 * tuned/outcomes.hpp computes the same function, with its gradient, in one pass.
 *
 * @param counts the votes for the left, for a tie and for the right, in three columns
 * @param lead the log-odds of the left system's expected share of the win
 * @param tie the log-odds of a tie between equals
 */
real outcomes_log_likelihood(matrix counts, vector lead, vector tie) {
  vector[rows(lead)] odds = exp(tie);
  vector[rows(lead)] natural = lead / 2 + asinh(odds .* sinh(lead / 2));
  return dot_product(counts[ : , 1] - counts[ : , 3], natural)
         + dot_product(counts[ : , 2], tie)
         - dot_product(counts * rep_vector(1, 3), log(cosh(natural) + odds));
}
