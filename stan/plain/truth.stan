// The truth stage of CrowdModel: a regression of each gold item's class on its votes, centred on
// the default probabilities. Python finds the same mode without CmdStan, and tests compare the two.
data {
  int<lower=2> K; // classes
  int<lower=1> N; // gold items
  int<lower=1> C; // distinct (labeler, question, answer) among their votes
  int<lower=1> J; // their labelers
  array[N] int<lower=1, upper=K> gold;
  // What the fit would say of each item had it not been gold.
  matrix[N, K] log_default;
  matrix[N, K] log_discounted;
  matrix[N, K] shares; // of its votes
  matrix[N, C] votes; // 1 / sqrt(the item's votes) for each answer that it got
  array[C] int<lower=1, upper=J> labeler;
  matrix[C, K] right; // 1 where that answer is right for the class, and less for a weaker score
  real<lower=0> width; // of the prior
  int<lower=0, upper=1> centred; // 0 ignores the default, and lets each vote count in full
  real<lower=0> typical_votes; // per item
  real<lower=0> selection_sd; // next to 0 for random gold
}
parameters {
  vector[2] slope;
  row_vector[K] intercept;
  matrix[K, K] by_share;
  vector[J] weight;
  matrix[C, K] by_answer;
  row_vector[K] selection; // how gold was picked by class, which is left out of predictions
}
transformed parameters {
  matrix[N, K] score = centred * ((1 + slope[1]) * log_default + slope[2] * log_discounted)
                       + rep_matrix(intercept + selection, N) + shares * by_share
                       + votes * (diag_pre_multiply(weight[labeler], right) + by_answer);
}
model {
  slope ~ normal(0, 0.3);
  intercept ~ normal(0, 0.5 * width);
  to_vector(by_share) ~ normal(0, width);
  weight ~ normal(0, 1.2 * width * (centred ? 1 : sqrt(typical_votes)));
  to_vector(by_answer) ~ normal(0, 0.5 * width);
  selection ~ normal(0, selection_sd);
  for (i in 1 : N) {
    gold[i] ~ categorical_logit(score[i]');
  }
}
