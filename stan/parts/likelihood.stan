// The last part of CrowdModel's program. The labeler model has defined log_p, and the item
// prior log_weights, with a column for items without gold and one for each gold class.
data {
  // The counts of a conjugate prior that holds classes to their meaning. They may all be zero.
  matrix<lower=0>[K, cells %/% K] anchor;
  vector<lower=0>[K] anchor_classes;
}
transformed data {
  int anchored = sum(anchor_classes) > 0;
}
model {
  matrix[K, cells %/% K] log_table = to_matrix(log_p[table_order], K, cells %/% K);
  target += votes_log_likelihood(log_table, log_weights, group, first_vote, column);
  if (anchored) {
    target += dot_product(to_vector(anchor), to_vector(log_table));
    target += dot_product(anchor_classes, log_weights[ : , 1]);
  }
}
