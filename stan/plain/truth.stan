// The recalibration of CrowdModel, whole: a regression of an item's true class on its evidence.
// Without gold N is 0, and the labels follow the prior mean. docs/models.md defines the terms.
// Python approximates this posterior without CmdStan, and tests compare the two.
data {
  int<lower=2> K; // classes
  int<lower=0> N; // items with a known label
  int<lower=0> C; // distinct (labeler, question, answer) among their votes
  int<lower=0> J; // their labelers
  matrix<lower=0, upper=1>[N, K] known; // 1 for the class; a rating between two grades is split
  vector<lower=0>[N] weight; // the power of each item's likelihood
  vector[4] prior_mean; // It depends on the diagnostics of this crowd's votes.
  vector<lower=0>[4] prior_sd;
  real<lower=0> rate; // of the exponential prior on width: 30 over the size of the audit
  matrix[N, K] prior_score; // the four terms, times their prior mean

  // These two are 0 for gold that was chosen in any way, which teaches only the votes' effects.
  array[4] matrix[N, K] term; // shares, model, prevalence and side
  // These two are scaled by min(1, the item's votes / the lower quartile of known items' votes).
  matrix[N, K] shares; // the mean of its vote shares and of the model's probabilities
  matrix[N, C] votes; // 1 / sqrt(the item's votes) for each answer that it got
  array[C] int<lower=1, upper=J> labeler;
  matrix[C, K] right; // 1 where that answer is right for the class, and less for a weaker score

  // How gold outside the audit was chosen. Predictions leave these terms out.
  vector<lower=0, upper=1>[N] selected; // 1 for such gold
  real<lower=0, upper=1> selected_share; // of the weight; such gold has a fixed width
  row_vector[K] selection_mean; // for gold by class, the log of each class's sampling rate
  matrix[N, K] agrees; // for gold that was chosen in any way, 1 for the votes' own label
}
parameters {
  vector[4] calibration;
  real<lower=0> width; // the prior scale of the random effects
  matrix[K, K] by_share;
  vector[J] by_labeler;
  matrix[C, K] by_answer;
  row_vector[K] by_selection;
  real by_agreement;
}
transformed parameters {
  real scale = 0.7 * selected_share + (1 - selected_share) * width;
  matrix[N, K] score = prior_score + scale * 1.2 * shares * by_share;
  score += scale * votes * (diag_pre_multiply(1.2 * by_labeler[labeler], right) + 0.5 * by_answer);
  for (t in 1 : 4) {
    score += (calibration[t] - prior_mean[t]) * term[t];
  }
  matrix[N, K] selection = selected * (selection_mean + 5 * by_selection) + 5 * by_agreement * agrees;
}
model {
  calibration ~ normal(prior_mean, prior_sd);
  width ~ exponential(rate);
  to_vector(by_share) ~ std_normal();
  by_labeler ~ std_normal();
  to_vector(by_answer) ~ std_normal();
  by_selection ~ std_normal();
  by_agreement ~ std_normal();
  for (i in 1 : N) {
    target += weight[i] * known[i] * log_softmax((score[i] + selection[i])');
  }
}
