transformed parameters {
  // log P(z[i] = k, the votes on item i).
  // It gives the labels and the pointwise log-likelihood, so an edit to it carries through.
  array[N] vector[K] log_joint;
  {
    // log P(the votes on item i | it appears as class k)
    array[N] vector[K] log_votes = rep_array(zeros_vector(K), N);
    for (v in 1 : V) {
      for (k in 1 : K) {
        real log_vote = question[v] > 0
                        ? bernoulli_lpmf(answer[v] | theta[labeler[v], k, question[v]])
                        : log(confusion[labeler[v], k, answer[v]]);
        log_votes[item[v], k] += weight[v] * log_vote;
      }
    }
    for (s in 1 : S) {
      for (k in 1 : K) {
        real log_score = log(scoring[score_labeler[s], k, score_question[s], score_bin[s]]);
        log_votes[score_item[s], k] += score_weight[s] * log_score;
      }
    }
    for (i in 1 : N) {
      real most = max(log_votes[i]);
      log_joint[i] = log(pi) + most + log(passes_for * exp(log_votes[i] - most) + 1e-300);
    }
  }
}
model {
  for (i in 1 : N) {
    if (gold[i] > 0) {
      target += log_joint[i, gold[i]] - (1 - gold_weight) * log(pi[gold[i]]);
    } else {
      target += log_sum_exp(log_joint[i]);
    }
  }
}
