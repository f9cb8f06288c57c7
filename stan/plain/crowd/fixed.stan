data {
  array[J, K] vector<lower=0>[K] theta_alpha;
  array[J, K] vector<lower=0>[K] theta_beta;
  array[J, K] vector<lower=0>[K] confusion_alpha;
  array[J, K, K == 2 ? 1 : K] vector<lower=0>[7] scoring_alpha;
}
model {
  // Labelers are independent.
  for (j in 1 : J) {
    for (k in 1 : K) {
      if (has_yes_no) {
        theta[j, k] ~ beta(theta_alpha[j, k], theta_beta[j, k]);
      }
      if (has_full) {
        confusion[j, k] ~ dirichlet(confusion_alpha[j, k]);
      }
      if (has_scores) {
        scoring[j, k] ~ dirichlet(scoring_alpha[j, k]);
      }
    }
  }
}
