// Bayesian Dawid-Skene, the ABCD baseline of Saldias, Protopapas and Pichara (2019), with each
// unknown class summed out.
data {
  int<lower=2> K; // classes
  int<lower=1> J; // labelers
  int<lower=1> N; // items
  array[N] int<lower=0, upper=K> gold; // the known class, or 0
  int<lower=1> V; // votes
  array[V] int<lower=1, upper=N> item;
  array[V] int<lower=1, upper=J> labeler;
  array[V] int<lower=1, upper=K> label; // the class that was voted for
  array[J, K] vector<lower=0>[K] alpha;
  vector<lower=0>[K] rho;
}
parameters {
  simplex[K] pi; // prevalence
  array[J, K] simplex[K] confusion; // the paper's Theta, by labeler, true class and vote
}
transformed parameters {
  // log P(z[i] = k, the votes on item i), from equations 9.4 and 9.5.
  // It gives the labels and the pointwise log-likelihood, so an edit to it carries through.
  array[N] vector[K] log_joint = rep_array(log(pi), N);
  for (v in 1 : V) {
    for (k in 1 : K) {
      log_joint[item[v], k] += log(confusion[labeler[v], k, label[v]]);
    }
  }
}
model {
  pi ~ dirichlet(rho);
  for (j in 1 : J) {
    for (k in 1 : K) {
      confusion[j, k] ~ dirichlet(alpha[j, k]);
    }
  }

  for (i in 1 : N) {
    if (gold[i] > 0) {
      target += log_joint[i, gold[i]];
    } else {
      target += log_sum_exp(log_joint[i]);
    }
  }
}
