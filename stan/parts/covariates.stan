// Each item's class is drawn from a softmax regression on its population, its features and the
// log-probabilities that classifiers give it.
data {
  int<lower=1> G; // populations
  int<lower=0> D; // features
  int<lower=0> M; // classifiers
  array[N] int<lower=1, upper=G> population;
  matrix[N, D] x;
  matrix[N, K] predicted; // by many features, out of fold
  array[M] matrix[N, K] classifier;
  matrix<lower=0, upper=1>[N, K] known; // 0 for a class that gold rules out
  vector<lower=0, upper=1>[N] counted; // 0 for gold that was picked by class
  vector<lower=0>[(G + D) * K + M] prior_sd;
  // From the pilot run.
  vector[size(prior_sd)] regression_centre;
  matrix[size(prior_sd), size(prior_sd)] regression_root;
}
parameters {
  vector[size(prior_sd)] regression_raw;
}
transformed parameters {
  vector[size(prior_sd)] regression = regression_centre + regression_root * regression_raw;
}
model {
  regression ~ normal(0, prior_sd);
  matrix[G + D, K] by_class = to_matrix(regression[ : (G + D) * K], K, G + D)';
  matrix[N, K] score = by_class[population] + predicted;
  if (D > 0) {
    score += x * by_class[G + 1 : ];
  }
  for (m in 1 : M) {
    score += regression[(G + D) * K + m] * classifier[m];
  }
  for (i in 1 : N) {
    score[i] -= log_sum_exp(score[i]);
  }
  // Every item has a column of its own.
  matrix[K, N] log_weights = (diag_pre_multiply(counted, score) + log(known))';
}
