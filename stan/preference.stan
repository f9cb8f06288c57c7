// BBMC (Wauthier and Jordan), with each labeler's row of Z summed over its 2^K patterns.
data {
  int<lower=1, upper=4> K; // preferences
  int<lower=1> J; // labelers
  int<lower=1> D; // features
  int<lower=1> V; // votes, ordered by labeler
  array[J + 1] int<lower=1, upper=V + 1> first_vote; // where each labeler's votes start
  matrix[V, D] signed_x; // the item's features, times the vote (-1 or +1)
  real<lower=0> alpha;
  real<lower=0> sigma;
  // From a pilot run. It scales the sampler's space and leaves the density as it is.
  matrix[D, K] gamma_centre;
  matrix<lower=0>[D, K] gamma_spread;
}
transformed data {
  int P = to_int(2 ^ K);
  matrix[K, P] pattern; // every row that Z can have, as a column
  for (p in 1 : P) {
    for (b in 1 : K) {
      pattern[b, p] = ((p - 1) %/% to_int(2 ^ (b - 1))) % 2;
    }
  }
}
parameters {
  matrix<offset=gamma_centre, multiplier=gamma_spread>[D, K] gamma;
  row_vector<lower=0, upper=1>[K] share; // the slides' pi
}
model {
  to_vector(gamma) ~ normal(0, sigma);
  share ~ beta(alpha / K, 1);

  row_vector[P] log_prior = log(share) * pattern + log1m(share) * (1 - pattern);
  matrix[D, P] beta = gamma * pattern;
  for (j in 1 : J) {
    matrix[first_vote[j + 1] - first_vote[j], P] margin
      = signed_x[first_vote[j] : first_vote[j + 1] - 1] * beta;
    row_vector[P] log_joint = log_prior;
    for (p in 1 : P) {
      log_joint[p] += std_normal_lcdf(margin[ : , p] | );
    }
    target += log_sum_exp(log_joint);
  }
}
