data {
  vector<lower=0>[K] rho;
  real<lower=0, upper=1> gold_weight; // 0 where gold was picked by class, and says nothing of pi
  int<lower=0, upper=1> has_gold; // Only votes on gold items can show look-alikes.
  array[K] vector<lower=0>[K] look_alike_prior;
}
parameters {
  simplex[K] pi; // prevalence
  array[has_gold * K] simplex[K] look_alike; // P(apparent class | true class)
}
transformed parameters {
  matrix[K, K] passes_for = identity_matrix(K);
  for (k in 1 : has_gold * K) {
    passes_for[k] = look_alike[k]';
  }
}
model {
  pi ~ dirichlet(rho);
  for (k in 1 : has_gold * K) {
    look_alike[k] ~ dirichlet(look_alike_prior[k]);
  }
}
