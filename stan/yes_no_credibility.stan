// The credibility stage of Saldias, Protopapas and Pichara (2019), equation 4.3.
// Arrays are indexed by labeler, true class and asked class.
data {
  int<lower=2> K; // classes
  int<lower=1> J; // labelers
  array[J, K, K] int<lower=0> asked; // questions about gold items
  array[J, K, K] int<lower=0> said_yes;
  array[K] int<lower=0> gold; // gold items per class
  array[J, K] vector<lower=0>[K] alpha;
  array[J, K] vector<lower=0>[K] beta;
  vector<lower=0>[K] rho;
}
parameters {
  array[J, K] vector<lower=0, upper=1>[K] theta; // P(yes)
  simplex[K] pi;
}
model {
  pi ~ dirichlet(rho);
  gold ~ multinomial(pi);
  for (j in 1 : J) {
    for (k in 1 : K) {
      theta[j, k] ~ beta(alpha[j, k], beta[j, k]);
      said_yes[j, k] ~ binomial(asked[j, k], theta[j, k]);
    }
  }
}
