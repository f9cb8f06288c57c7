// A latent class model with item difficulty and covariates (after Qu, Tan and Kutner, 1996).
// A vote by labeler j on an item of class k is right with the chance
//   inv_logit(log_odds[k, j] + x * beta - sigma * u),   u ~ normal(0, 1).
// A cell is a pair of a question and a true class. Full votes have the one question "which?".
// docs/latent-class.md has the maths.
functions {
  #include functions/difficulty.stan

  // Puts a standard normal where a pilot run expects the posterior. The density stays as it is.
  vector placed_jacobian(vector raw, vector precision, vector precision_times_mean) {
    jacobian += -0.5 * sum(log(precision));
    return precision_times_mean ./ precision + raw ./ sqrt(precision);
  }
}
data {
  int<lower=2> K; // classes
  int<lower=1> J; // labelers
  int<lower=1> Q; // questions
  int<lower=1> N; // items
  vector<lower=0>[N] count; // how many items are just like this one
  array[N] int<lower=0, upper=K> gold; // the known class, or 0

  int<lower=1> V; // votes, ordered by item
  array[V] int<lower=1, upper=N> item;
  array[V] int<lower=1, upper=J> labeler;
  array[V] int<lower=1, upper=Q> question;
  array[V] int<lower=0, upper=K> label; // the class that a full vote names, or 0
  matrix<lower=0, upper=1>[K, V] right; // whether the vote is right, under each class

  int<lower=0> D; // covariates of accuracy, standardised
  matrix[V, D] x;
  matrix[J, D] labeler_x; // their mean over each labeler's votes
  int<lower=0> E; // covariates of prevalence, standardised
  int<lower=1> G; // their distinct values
  matrix[G, E] w;
  array[N] int<lower=1, upper=G> population;

  int<lower=1> U; // nodes of the difficulty, or 1 without it
  vector[U] node;
  simplex[U] weight;

  vector[Q * K] chance; // the log-odds that a guess is right
  // A Beta prior on a labeler's chance of being right takes the place of pooling. 0 is none.
  matrix<lower=0>[Q * K, J] prior_right, prior_wrong;
  // The location and scale of the log of an sd, the shape and rate of a gamma, and sds.
  vector[2] skill_sd_prior, labeler_sd_prior, advantage_prior;
  real<lower=0> contrast_sd, sigma_sd, beta_sd, gamma_sd;

  matrix[Q * K, J] pilot_estimate;
  matrix<lower=0>[Q * K, J] pilot_precision;
}
transformed data {
  int C = Q * K;
  int has_mistakes = K > 2 && max(label) > 0; // With two classes, there is one way to be wrong.
  matrix[K, V] sign = 2 * right - 1;
  array[V] int column;
  array[N + 1] int first_vote = ones_int_array(N + 1);
  for (v in 1 : V) {
    column[v] = (labeler[v] - 1) * Q + question[v];
    first_vote[item[v] + 1] += 1;
  }
  for (i in 1 : N) {
    first_vote[i + 1] += first_vote[i] - 1;
  }
  matrix[C, J] pooled = 1 - ceil(fmin(prior_right, 1));
}
parameters {
  simplex[K] base_pi; // the prevalence at the mean of the covariates
  array[E] sum_to_zero_vector[K] gamma;
  vector[D] beta;
  vector<lower=0>[U > 1] difficulty_sd;
  real<lower=0> advantage; // The crowd beats chance, which is what names the classes.
  sum_to_zero_vector[C] contrast;
  real<lower=0> skill_sd, labeler_sd;
  vector[J] skill_raw;
  vector[C * J] marginal_raw;
  array[has_mistakes * J, K] simplex[K - 1] mistake; // a wrong vote's class, among the others
}
transformed parameters {
  real sigma = sum(difficulty_sd);
  // Averaging over difficulty shrinks log-odds by about this (Zeger, Liang and Albert, 1988).
  real attenuation = inv_sqrt(1 + 0.346 * square(sigma));
  vector[C] crowd = chance + advantage + contrast;
  row_vector[J] labeler_shift = (labeler_x * beta)';

  // Labelers are pooled by their marginal log-odds, so the prior on accuracy is free of sigma.
  vector[J] skill;
  matrix[C, J] marginal;
  matrix[C, J] expected = rep_matrix(crowd, J) + rep_matrix(attenuation * labeler_shift, C);
  {
    matrix[C, J] of_skill = pooled .* pilot_precision ./ (1 + square(labeler_sd) * pilot_precision);
    skill = placed_jacobian(skill_raw, inv_square(skill_sd) + of_skill' * ones_vector(C),
                            columns_dot_product(of_skill, pilot_estimate - expected)');
    expected += rep_matrix(skill', C);
    matrix[C, J] of_prior = pooled / square(labeler_sd);
    marginal = to_matrix(
      placed_jacobian(marginal_raw, to_vector(of_prior + pilot_precision),
                      to_vector(of_prior .* expected + pilot_precision .* pilot_estimate)), C, J);
  }
  matrix[C, J] log_odds = marginal / attenuation - rep_matrix(labeler_shift, C);

  // log P(z[i] = k, the votes on item i).
  // It gives the labels and the pointwise log-likelihood, so an edit to it carries through.
  array[N] vector[K] log_joint;
  {
    array[G] vector[K] log_prevalence;
    for (g in 1 : G) {
      vector[K] score = log(base_pi);
      for (e in 1 : E) {
        score += w[g, e] * gamma[e];
      }
      log_prevalence[g] = log_softmax(score);
    }
    matrix[K, N] log_votes = log_right_votes(to_matrix(log_odds, K, J * Q), x * beta, sigma, node,
                                             weight, first_vote, column, sign);
    for (i in 1 : N) {
      log_joint[i] = log_prevalence[population[i]] + log_votes[ : , i];
    }
    array[has_mistakes * J, K] vector[K - 1] log_mistake = log(mistake);
    for (v in 1 : has_mistakes * V) {
      for (k in 1 : K) {
        if (label[v] > 0 && label[v] != k) {
          log_joint[item[v], k] += log_mistake[labeler[v], k, label[v] - (label[v] > k)];
        }
      }
    }
  }
}
model {
  // base_pi and each mistake are uniform.
  for (e in 1 : E) {
    gamma[e] ~ normal(0, gamma_sd / sqrt2()); // So two classes differ with the sd gamma_sd.
  }
  beta ~ normal(0, beta_sd);
  difficulty_sd ~ normal(0, sigma_sd);
  advantage ~ gamma(advantage_prior[1], advantage_prior[2]);
  contrast ~ normal(0, contrast_sd);
  skill_sd ~ lognormal(skill_sd_prior[1], skill_sd_prior[2]);
  labeler_sd ~ lognormal(labeler_sd_prior[1], labeler_sd_prior[2]);
  skill ~ normal(0, skill_sd);

  for (j in 1 : J) {
    for (c in 1 : C) {
      if (pooled[c, j] > 0) {
        marginal[c, j] ~ normal(expected[c, j], labeler_sd);
      } else {
        // The prior is on the exact marginal chance, with the Jacobian of that change.
        vector[U] hit = inv_logit(marginal[c, j] / attenuation - sigma * node);
        vector[U] miss = inv_logit(sigma * node - marginal[c, j] / attenuation);
        target += (prior_right[c, j] - 1) * log(dot_product(weight, hit))
                  + (prior_wrong[c, j] - 1) * log(dot_product(weight, miss))
                  + log(dot_product(weight, hit .* miss) / attenuation);
      }
    }
  }

  vector[N] by_item;
  for (i in 1 : N) {
    by_item[i] = gold[i] > 0 ? log_joint[i, gold[i]] : log_sum_exp(log_joint[i]);
  }
  target += dot_product(count, by_item);
}
