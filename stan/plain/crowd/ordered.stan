data {
  vector[K] x; // the classes' positions, in sds of the votes
  real<lower=0> decay;
  row_vector<lower=0>[3] trait_sd;
  real<lower=0> floor_count; // votes spread evenly, so that no mistake becomes impossible
  real<lower=0> typical_concentration;
}
parameters {
  array[K] vector[K] crowd_vote; // the crowd's logits of each vote
  matrix[J, 3] trait; // skill, leniency and narrowness
  vector<lower=0>[1] concentration; // how closely labelers follow the crowd
}
model {
  // Mistakes fall near the truth, and labelers are pooled toward the crowd.
  concentration ~ lognormal(log(typical_concentration), 1);
  for (j in 1 : J) {
    trait[j] ~ normal(0, trait_sd);
  }
  for (k in 1 : K) {
    vector[K] distance = abs(x - x[k]);
    crowd_vote[k] ~ normal(-decay * distance, 1);
    for (j in 1 : J) {
      vector[K] own = -trait[j, 1] * distance + trait[j, 2] * x - trait[j, 3] * square(x);
      confusion[j, k] ~ dirichlet(floor_count / K + concentration[1] * softmax(crowd_vote[k] + own));
    }
  }
}
generated quantities {
  vector[J] skill = trait[ : , 1] - mean(trait[ : , 1]);
  vector[J] leniency = trait[ : , 2] - mean(trait[ : , 2]);
  vector[J] narrowness = trait[ : , 3] - mean(trait[ : , 3]);
}
