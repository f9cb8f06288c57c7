// The truth stage of CrowdModel, whole: a regression of an item's true class on its evidence.
// Without gold N is 0, and the labels follow the prior mean. docs/models.md defines the terms.
// Python approximates this posterior without CmdStan, and tests compare the two.
data {
  int<lower=2> K; // classes
  int<lower=0> N; // gold items
  int<lower=0> C; // distinct (labeler, question, answer) among their votes
  int<lower=0> J; // their labelers
  array[N] int<lower=1, upper=K> gold;
  vector<lower=0>[N] weight; // 1, unless the gold was weighted or is also given with fewer votes
  // The terms shares, model, prevalence and side, had each item not been gold.
  array[4] matrix[N, K] term;
  // These two are scaled by min(1, the item's votes / the lower quartile of gold items' votes).
  matrix[N, K] shares; // of its votes
  matrix[N, C] votes; // 1 / sqrt(the item's votes) for each answer that it got
  array[C] int<lower=1, upper=J> labeler;
  matrix[C, K] right; // 1 where that answer is right for the class, and less for a weaker score
  // Learned from real crowds. The mean depends on the signs of trouble in this crowd's votes.
  vector[4] prior_mean;
  cov_matrix[4] prior_covariance;
  // Both are 0 for random gold. The mean is far below 0 for a class that was never picked.
  row_vector[K] selection_mean;
  real<lower=0> selection_sd;
}
parameters {
  vector[4] calibration;
  real<lower=0> width; // how far this crowd departs from the four terms
  row_vector[K] intercept;
  matrix[K, K] by_share;
  vector[J] by_labeler;
  matrix[C, K] by_answer;
  row_vector[K] selection; // how gold was picked by class, which is left out of predictions
}
transformed parameters {
  matrix[N, K] score = width * (shares * (0.5 * rep_matrix(intercept, K) + 2 * by_share)
                                + votes * (diag_pre_multiply(1.2 * by_labeler[labeler], right)
                                           + 0.5 * by_answer));
  for (t in 1 : 4) {
    score += calibration[t] * term[t];
  }
}
model {
  calibration ~ multi_normal(prior_mean, prior_covariance);
  width ~ exponential(1);
  intercept ~ std_normal();
  to_vector(by_share) ~ std_normal();
  by_labeler ~ std_normal();
  to_vector(by_answer) ~ std_normal();
  selection ~ std_normal();
  row_vector[K] picked = selection_mean + selection_sd * selection;
  for (i in 1 : N) {
    target += weight[i] * categorical_logit_lpmf(gold[i] | (score[i] + picked)');
  }
}
