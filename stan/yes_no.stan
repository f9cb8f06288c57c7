// The labeling stage of Saldias, Protopapas and Pichara (2019), section 3, with z summed out.
// theta has a row per (labeler, asked class, true class).
functions {
  #include functions/likelihood.stan
  #include functions/log_odds.stan
  #include functions/reparam.stan
  #include functions/beta_rows.stan
}
data {
  #include data/votes.stan
  // The exact posterior of the credibility stage.
  vector<lower=0>[J * K * K] alpha;
  vector<lower=0>[J * K * K] beta;
  row_vector<lower=0>[K] rho;
  // From a pilot run. It shapes the sampler's space and leaves the density as it is.
  matrix<lower=0>[J * K * K, 2] theta_counts; // no, yes
  matrix<lower=0>[1, K] pi_counts;
}
transformed data {
  array[4] matrix[J * K * K, 1] theta_reparam = reparam_for(theta_counts);
  array[4] matrix[1, K - 1] pi_reparam = reparam_for(pi_counts);
}
parameters {
  matrix[J * K * K, 1] theta_raw;
  matrix[1, K - 1] pi_raw;
}
transformed parameters {
  matrix[1, K - 1] pi_log_odds = reparam_log_odds_lp(pi_raw, pi_reparam);
}
model {
  int cells = 2 * J * K * K;
  vector[cells + 1] found = beta_rows(theta_raw, theta_reparam, alpha, beta);
  matrix[1, K] log_pi = log_probabilities(pi_log_odds);

  // theta ~ beta(alpha, beta) and pi ~ dirichlet(rho), with the Jacobians of their log-odds.
  target += found[cells + 1];
  target += dot_product(rho, log_pi[1]);

  // z ~ categorical(pi), and each answer ~ bernoulli(theta[labeler, asked class, z]).
  target += votes_log_likelihood(to_matrix(found[ : cells], K, 2 * J * K), log_pi',
                                 ones_int_array(N), first_vote, column);
}
generated quantities {
  matrix[J * K * K, 1] theta_log_odds = reparam_log_odds(theta_raw, theta_reparam).1;
}
