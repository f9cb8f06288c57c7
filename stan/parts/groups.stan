// Each population's classes are drawn from its own prevalence, group_pi[g] ~ dirichlet(rho).
data {
  int<lower=1> G; // populations
  vector<lower=0>[K] rho;
  matrix<lower=0>[G, K] group_pi_counts; // from the pilot run
}
transformed data {
  array[4] matrix[G, K - 1] group_pi_reparam = reparam_for(group_pi_counts);
}
parameters {
  matrix[G, K - 1] group_pi_raw;
}
transformed parameters {
  matrix[G, K - 1] group_pi_log_odds = reparam_log_odds_lp(group_pi_raw, group_pi_reparam);
}
model {
  matrix[G, K] log_pi = log_probabilities(group_pi_log_odds);
  target += sum(log_pi * rho); // with the Jacobian of the log-odds

  matrix[K, G * (K + 1)] log_weights;
  for (g in 1 : G) {
    log_weights[ : , (g - 1) * (K + 1) + 1 : g * (K + 1)]
      = append_col(log_pi[g]', log(identity_matrix(K)) + rep_matrix(log_pi[g]', K));
  }
}
