data {
  real<lower=0> floor_count; // votes spread evenly, so that no mistake becomes impossible
  real<lower=0> skill_sd;
  real<lower=0> typical_concentration;
}
parameters {
  array[has_yes_no * K] vector[K] crowd_yes; // the crowd's log-odds of "yes"
  array[has_full * K] vector[K] crowd_vote; // its logits of each vote
  array[has_scores * K, Q] vector[7] crowd_score; // and of each bin
  vector[J] ability;
  // How closely labelers follow the crowd, for each kind of vote.
  vector<lower=0>[has_yes_no + has_full + has_scores] concentration;
}
model {
  // Labelers are pooled toward the crowd, and favour the right answer by their ability.
  ability ~ normal(0, skill_sd);
  concentration ~ lognormal(log(typical_concentration), 1);
  for (k in 1 : K) {
    vector[K] right = one_hot_vector(K, k);
    if (has_yes_no) {
      crowd_yes[k] ~ normal(2 * right - 1, sqrt2());
      for (j in 1 : J) {
        vector[K] yes = inv_logit(crowd_yes[k] + ability[j] * (2 * right - 1));
        theta[j, k] ~ beta(floor_count / 2 + concentration[1] * yes,
                           floor_count / 2 + concentration[1] * (1 - yes));
      }
    }
    if (has_full) {
      crowd_vote[k] ~ normal((1 + log(K - 1)) * right, 1);
      for (j in 1 : J) {
        vector[K] votes = softmax(crowd_vote[k] + ability[j] * right);
        confusion[j, k] ~ dirichlet(floor_count / K + concentration[has_yes_no + 1] * votes);
      }
    }
    for (q in 1 : has_scores * Q) {
      crowd_score[k, q] ~ normal((1 + log(6)) * right_bin[k, q], 1);
      for (j in 1 : J) {
        vector[7] bins = softmax(crowd_score[k, q] + ability[j] * right_bin[k, q]);
        scoring[j, k, q] ~ dirichlet(floor_count / 7 + concentration[size(concentration)] * bins);
      }
    }
  }
}
generated quantities {
  vector[J] skill = ability - mean(ability);
}
