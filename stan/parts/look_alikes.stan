// True classes drawn from pi ~ dirichlet(rho). Each then appears as the class that votes
// respond to, by its row of look_alike ~ dirichlet(look_alike_prior).
data {
  row_vector<lower=0>[K] rho;
  matrix<lower=0>[K, K] look_alike_prior;
  real<lower=0, upper=1> gold_weight; // how far a gold item counts as a draw from pi
  array[K * K] int<lower=1, upper=K * K> reverse_order;
  // From the pilot run.
  matrix<lower=0>[1, K] apparent_counts;
  matrix<lower=0>[K, K] reverse_counts;
}
transformed data {
  array[4] matrix[1, K - 1] apparent_reparam = reparam_for(apparent_counts);
  array[4] matrix[K, K - 1] reverse_reparam = reparam_for(reverse_counts);
}
parameters {
  // pi and look_alike, factored the other way round as P(apparent class) and
  // P(true class | apparent class). Items without gold inform the first factor alone.
  matrix[1, K - 1] apparent_raw;
  matrix[K, K - 1] reverse_raw;
}
transformed parameters {
  matrix[1, K - 1] apparent_log_odds = reparam_log_odds_lp(apparent_raw, apparent_reparam);
  matrix[K, K - 1] reverse_log_odds = reparam_log_odds_lp(reverse_raw, reverse_reparam);
}
model {
  // The matrices have a row per apparent class and a column per true class.
  vector[K] log_apparent = log_probabilities(apparent_log_odds)[1]';
  matrix[K, K] log_joint
    = rep_matrix(log_apparent, K) + as_table(log_probabilities(reverse_log_odds), reverse_order, K);
  row_vector[K] log_pi = log(ones_row_vector(K) * exp(log_joint));
  matrix[K, K] log_look_alike = log_joint - rep_matrix(log_pi, K);
  // The two priors, with the Jacobians of their log-odds.
  target += dot_product(rho, log_pi);
  target += dot_product(to_vector(look_alike_prior'), to_vector(log_look_alike));
  matrix[K, K + 1] log_weights
    = append_col(log_apparent, log_look_alike + rep_matrix(gold_weight * log_pi, K));
}
