/**
 * Log-likelihood of all votes, with each item's class summed out.
 *
 * A vote selects one column of a table of log-probabilities with a row per class, so
 * item i contributes log_sum_exp(log_weights[:, group[i]] + the sum of its votes' columns).
 * tuned/kernel.hpp computes the same function, with its gradient, in one pass.
 *
 * @param log_table log P(answer | class): K rows, and a column per (answer, labeler, question)
 * @param log_weights log P(class) before any vote: K rows, and a column per group of items
 * @param group each item's column of log_weights
 * @param first_vote item i owns column[first_vote[i]:(first_vote[i + 1] - 1)]
 * @param column each vote's column of log_table
 */
real votes_log_likelihood(matrix log_table, matrix log_weights, array[] int group,
                          array[] int first_vote, array[] int column) {
  int K = rows(log_table);
  int N = size(group);
  if (N == 0) {
    return 0;
  }
  matrix[K, N] log_joint = log_weights[ : , group];
  for (k in 1 : K) {
    log_joint[k] += csr_matrix_times_vector(N, cols(log_table), ones_vector(size(column)),
                                            column, first_vote, log_table[k]')';
  }
  vector[N] by_item;
  for (i in 1 : N) {
    by_item[i] = log_sum_exp(col(log_joint, i));
  }
  return sum(by_item);
}
