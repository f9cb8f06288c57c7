// Labelers who rate on a scale. plain/crowd/ordered.stan states the same prior readably.
functions {
  /** Each row's Dirichlet prior, from the crowd's logits, the log concentration and the traits. */
  matrix ordered_prior(vector pool, matrix effect, real floor_count, array[] int row_order, int K) {
    int T = rows(effect);
    int J = (size(pool) - K * K - 1) %/% T;
    // A row per (answer, true class), and a column per labeler.
    matrix[K * K, J] logit_of = rep_matrix(pool[ : K * K], J) + effect' * to_matrix(pool[K * K + 2 : ], T, J);
    matrix[J * K, K] odds;
    for (a in 1 : K) {
      odds[ : , a] = exp(to_vector(logit_of[(a - 1) * K + 1 : a * K]));
    }
    matrix[J * K, K] pooled = diag_pre_multiply(exp(pool[K * K + 1]) / (odds * ones_vector(K)), odds);
    return floor_count + to_matrix(to_vector(pooled)[row_order], J * K, K);
  }
}
data {
  matrix[3, K * K] effect; // what each trait adds to a logit
  array[cells] int<lower=1, upper=cells> row_order; // puts the right answer first
  real<lower=0> floor_count;
  vector[K * K + 1 + 3 * J] pool_mean;
  vector<lower=0>[size(pool_mean)] pool_sd;
  // From the pilot run.
  vector[size(pool_mean)] pool_centre;
  vector<lower=0>[size(pool_mean)] pool_spread;
}
parameters {
  vector<offset=pool_centre, multiplier=pool_spread>[size(pool_mean)] pool;
}
model {
  pool ~ normal(pool_mean, pool_sd);
  // As in pooled.stan, a chain must not reach a concentration at which lgamma's rounding traps it.
  if (pool[K * K + 1] > pool_mean[K * K + 1] + 18) {
    target += negative_infinity();
  }
  vector[cells] log_p = answers_lp(
    rows_of(raw, raw_start, 1, R[1]), ordered_prior(pool, effect, floor_count, row_order, K),
    rows_of(expected_votes, cell_start, 1, R[1]), lgamma(K * floor_count + exp(pool[K * K + 1])));
}
generated quantities {
  vector[raw_start[2] - 1] log_odds = answer_log_odds(
    rows_of(raw, raw_start, 1, R[1]),
    ordered_prior(pool, effect, floor_count, row_order, K) + rows_of(expected_votes, cell_start, 1, R[1]));
}
