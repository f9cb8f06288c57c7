// The yes/no model of Saldias, Protopapas and Pichara (2019), with each unknown class summed out.
// Its two stages are fitted as one model, which gives the same posterior (their section 4).
data {
  int<lower=2> K; // classes
  int<lower=1> J; // labelers
  int<lower=1> N; // items
  array[N] int<lower=0, upper=K> gold; // the known class, or 0
  int<lower=1> V; // votes
  array[V] int<lower=1, upper=N> item;
  array[V] int<lower=1, upper=J> labeler;
  array[V] int<lower=1, upper=K> question; // the class that was asked about
  array[V] int<lower=0, upper=1> answer;
  array[J, K] vector<lower=0>[K] alpha;
  array[J, K] vector<lower=0>[K] beta;
  vector<lower=0>[K] rho;
}
parameters {
  simplex[K] pi; // prevalence
  array[J, K] vector<lower=0, upper=1>[K] theta; // P(yes), by labeler, true class and question
}
transformed parameters {
  // log P(z[i] = k, the votes on item i), from equations 3.1 and 3.2.
  // It gives the labels and the pointwise log-likelihood, so an edit to it carries through.
  array[N] vector[K] log_joint = rep_array(log(pi), N);
  for (v in 1 : V) {
    for (k in 1 : K) {
      log_joint[item[v], k] += bernoulli_lpmf(answer[v] | theta[labeler[v], k, question[v]]);
    }
  }
}
model {
  // Section 3.3.
  pi ~ dirichlet(rho);
  for (j in 1 : J) {
    for (k in 1 : K) {
      theta[j, k] ~ beta(alpha[j, k], beta[j, k]);
    }
  }

  for (i in 1 : N) {
    if (gold[i] > 0) {
      target += log_joint[i, gold[i]]; // equation 4.3
    } else {
      target += log_sum_exp(log_joint[i]);
    }
  }
}
