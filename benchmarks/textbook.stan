// The yes/no labeling stage as one would first write it: the baseline of nuts_speed.py.
data {
  int<lower=2> K;
  int<lower=1> J;
  int<lower=1> N;
  int<lower=1> V;
  array[V] int<lower=1, upper=N> item;
  array[V] int<lower=1, upper=J> labeler;
  array[V] int<lower=1, upper=K> question;
  array[V] int<lower=0, upper=1> answer;
  array[J, K] vector<lower=0>[K] alpha;
  array[J, K] vector<lower=0>[K] beta;
  vector<lower=0>[K] rho;
}
parameters {
  array[J, K] vector<lower=0, upper=1>[K] theta;
  simplex[K] pi;
}
model {
  pi ~ dirichlet(rho);
  for (j in 1 : J) {
    for (k in 1 : K) {
      theta[j, k] ~ beta(alpha[j, k], beta[j, k]);
    }
  }
  array[N] vector[K] log_joint = rep_array(log(pi), N);
  for (v in 1 : V) {
    for (k in 1 : K) {
      log_joint[item[v], k] += bernoulli_lpmf(answer[v] | theta[labeler[v], k, question[v]]);
    }
  }
  for (i in 1 : N) {
    target += log_sum_exp(log_joint[i]);
  }
}
