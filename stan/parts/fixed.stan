// Independent labelers: each row of answers ~ dirichlet(fixed_prior).
data {
  vector<lower=0>[cells] fixed_prior;
}
model {
  vector[cells] log_p;
  for (v in 1 : kinds) {
    log_p[cell_start[v] : cell_start[v + 1] - 1] = answers_lp(
      rows_of(raw, raw_start, v, R[v]), rows_of(fixed_prior, cell_start, v, R[v]),
      rows_of(expected_votes, cell_start, v, R[v]), 0);
  }
}
generated quantities {
  vector[raw_start[kinds + 1] - 1] log_odds;
  for (v in 1 : kinds) {
    log_odds[raw_start[v] : raw_start[v + 1] - 1] = answer_log_odds(
      rows_of(raw, raw_start, v, R[v]), rows_of(fixed_prior + expected_votes, cell_start, v, R[v]));
  }
}
