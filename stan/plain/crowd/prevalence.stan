data {
  vector<lower=0>[K] rho;
  real<lower=0, upper=1> gold_weight; // 0 where gold was picked by class, and says nothing of pi
}
parameters {
  simplex[K] pi; // prevalence
}
transformed parameters {
  matrix[K, K] passes_for = identity_matrix(K); // Every item appears as its true class.
}
model {
  pi ~ dirichlet(rho);
}
