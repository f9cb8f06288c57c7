// Classes drawn from one prevalence, pi ~ dirichlet(rho).
data {
  vector<lower=0>[K] rho;
  real<lower=0, upper=1> gold_weight; // how far a gold item counts as a draw from pi
  matrix<lower=0>[1, K] pi_counts; // from the pilot run
}
transformed data {
  array[4] matrix[1, K - 1] pi_reparam = reparam_for(pi_counts);
}
parameters {
  matrix[1, K - 1] pi_raw;
}
transformed parameters {
  matrix[1, K - 1] pi_log_odds = reparam_log_odds_lp(pi_raw, pi_reparam);
}
model {
  vector[K] log_pi = log_probabilities(pi_log_odds)[1]';
  target += dot_product(rho, log_pi); // with the Jacobian of the log-odds
  matrix[K, K + 1] log_weights
    = append_col(log_pi, log(identity_matrix(K)) + rep_matrix(gold_weight * log_pi, K));
}
