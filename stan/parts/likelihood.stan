// The last part of CrowdModel's program. The labeler model has defined log_p, and the item
// prior log_weights, with a column for items without gold and one for each gold class.
data {
  // A weighted vote selects one of W further columns, each a multiple of one of the table's.
  int<lower=0> W;
  array[W] int<lower=1> weighted_column;
  row_vector<lower=0>[W] column_weight;
}
model {
  matrix[K, cells %/% K] log_table = to_matrix(log_p[table_order], K, cells %/% K);
  matrix[K, W] weighted = diag_post_multiply(log_table[ : , weighted_column], column_weight);
  target += votes_log_likelihood(append_col(log_table, weighted), log_weights, group, first_vote,
                                 column);
}
