// The last part of CrowdModel's program. The labeler model has defined log_p, and the item
// prior log_weights, with a column for items without gold and one for each gold class.
model {
  matrix[K, cells %/% K] log_table = to_matrix(log_p[table_order], K, cells %/% K);
  target += votes_log_likelihood(log_table, log_weights, group, first_vote, column);
}
