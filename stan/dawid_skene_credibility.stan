// The gold stage of the Dawid-Skene baseline.
// Arrays are indexed by labeler, true class and voted class.
data {
  int<lower=2> K; // classes
  int<lower=1> J; // labelers
  array[J, K, K] int<lower=0> voted; // votes on gold items
  array[K] int<lower=0> gold; // gold items per class
  array[J, K] vector<lower=0>[K] alpha;
  vector<lower=0>[K] rho;
}
parameters {
  array[J, K] simplex[K] confusion;
  simplex[K] pi;
}
model {
  pi ~ dirichlet(rho);
  gold ~ multinomial(pi);
  for (j in 1 : J) {
    for (k in 1 : K) {
      confusion[j, k] ~ dirichlet(alpha[j, k]);
      voted[j, k] ~ multinomial(confusion[j, k]);
    }
  }
}
