/**
 * The log-probability, under each class, that just these votes on an item are right.
 *
 * A vote is right with the chance inv_logit(log_odds + shift - sigma * u), and the item's
 * difficulty u ~ normal(0, 1) is summed out over the nodes.
 * tuned/difficulty.hpp computes the same function, with its gradient.
 *
 * @param log_odds a row per class, and a column per (labeler, question)
 * @param shift what each vote's covariates add
 * @param first_vote item i has the votes first_vote[i]:(first_vote[i + 1] - 1)
 * @param column each vote's column of log_odds
 * @param sign for each vote, a column with 1 where it is right and -1 where it is wrong
 * @return a row per class, and a column per item
 */
matrix log_right_votes(matrix log_odds, vector shift, real sigma, vector node, vector weight,
                       array[] int first_vote, array[] int column, matrix sign) {
  int K = rows(log_odds);
  int N = size(first_vote) - 1;
  vector[size(node)] hardness = sigma * node;
  matrix[K, N] found;
  for (i in 1 : N) {
    for (k in 1 : K) {
      vector[size(node)] by_node = log(weight);
      for (v in first_vote[i] : first_vote[i + 1] - 1) {
        by_node += log_inv_logit(sign[k, v] * (log_odds[k, column[v]] + shift[v] - hardness));
      }
      found[k, i] = log_sum_exp(by_node);
    }
  }
  return found;
}
