// Bayesian Dawid-Skene, the ABCD baseline of Saldias, Protopapas and Pichara (2019),
// section 7.6, with z summed out. Matrices have a row per (labeler, true class) and a
// column per voted class, the right one first.
functions {
  #include functions/likelihood.stan
  #include functions/log_odds.stan
  #include functions/reparam.stan
}
data {
  #include data/votes.stan
  array[J * K * K] int<lower=1, upper=J * K * K> table_order;
  // The exact posterior of the gold stage.
  matrix<lower=0>[J * K, K] alpha;
  row_vector<lower=0>[K] rho;
  // From a pilot run. It shapes the sampler's space and leaves the density as it is.
  matrix<lower=0>[J * K, K] confusion_counts;
  matrix<lower=0>[1, K] pi_counts;
}
transformed data {
  array[4] matrix[J * K, K - 1] confusion_reparam = reparam_for(confusion_counts);
  array[4] matrix[1, K - 1] pi_reparam = reparam_for(pi_counts);
}
parameters {
  matrix[J * K, K - 1] confusion_raw;
  matrix[1, K - 1] pi_raw;
}
transformed parameters {
  matrix[J * K, K - 1] confusion_log_odds = reparam_log_odds_lp(confusion_raw, confusion_reparam);
  matrix[1, K - 1] pi_log_odds = reparam_log_odds_lp(pi_raw, pi_reparam);
}
model {
  matrix[J * K, K] log_confusion = log_probabilities(confusion_log_odds);
  matrix[1, K] log_pi = log_probabilities(pi_log_odds);

  // Rows of confusion ~ dirichlet(alpha) and pi ~ dirichlet(rho), with their Jacobians.
  target += dot_product(to_vector(alpha), to_vector(log_confusion));
  target += dot_product(rho, log_pi[1]);

  // z ~ categorical(pi), and each vote ~ categorical(confusion[labeler, z]).
  target += votes_log_likelihood(as_table(log_confusion, table_order, K), log_pi',
                                 ones_int_array(N), first_vote, column);
}
