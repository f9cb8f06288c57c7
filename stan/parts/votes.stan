// The first part of CrowdModel's program. A labeler model, an item prior and likelihood.stan
// follow, and the blocks of the four files are joined. docs/models.md has the maths.
functions {
  #include functions/likelihood.stan
  #include functions/log_odds.stan
  #include functions/reparam.stan
  #include functions/answers.stan
}
data {
  #include data/votes.stan
  array[N] int<lower=1> group; // each item's column of the item prior's log_weights

  // The kinds of vote that occur, yes/no before full. For each, a row per
  // (labeler, question, true class) and a column per answer, the right one first.
  int<lower=1> kinds;
  array[kinds] int<lower=1> questions;
  array[kinds] int<lower=2> answers;
  int<lower=1> cells;
  array[cells] int<lower=1, upper=cells> table_order;
  // From a pilot run. It shapes the sampler's space and leaves the density as it is.
  vector<lower=0>[cells] expected_votes;
}
transformed data {
  // Each kind's rows, and where its share of a long vector begins.
  array[kinds] int R;
  array[kinds + 1] int cell_start = ones_int_array(kinds + 1);
  array[kinds + 1] int raw_start = ones_int_array(kinds + 1);
  for (v in 1 : kinds) {
    R[v] = J * questions[v] * K;
    cell_start[v + 1] = cell_start[v] + R[v] * answers[v];
    raw_start[v + 1] = raw_start[v] + R[v] * (answers[v] - 1);
  }
}
parameters {
  vector[raw_start[kinds + 1] - 1] raw; // the answers' log-odds, before their reparameterisation
}
