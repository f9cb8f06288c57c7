model {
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
  vector[K] log_apparent = log(passes_for' * pi);
  for (i in 1 : N) {
    if (gold[i] > 0) {
      target += gold_weight * log(pi[gold[i]]);
      target += log_sum_exp(log(passes_for[gold[i]]' + 1e-300) + log_votes[i]);
    } else {
      target += log_sum_exp(log_apparent + log_votes[i]);
    }
  }
}
