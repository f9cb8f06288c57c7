data {
  // The annotation model of CrowdModel. It extends equations 3.2 and 9.5 of Saldias, Protopapas and
  // Pichara (2019) to every kind of vote at once.
  int<lower=2> K; // classes
  int<lower=1> J; // labelers
  int<lower=1> N; // items
  array[N] int<lower=0, upper=K> gold; // the known class, or 0
  int<lower=0> V; // yes/no and full votes
  array[V] int<lower=1, upper=N> item;
  array[V] int<lower=1, upper=J> labeler;
  array[V] int<lower=0, upper=K> question; // the class that was asked about, or 0 for "which?"
  array[V] int<lower=0, upper=K> answer; // 0 or 1, or the class that was voted for
  vector<lower=0, upper=1>[V] weight; // under 1 for correlated repeats and near-duplicate labelers
  int<lower=0> S; // scores
  array[S] int<lower=1, upper=N> score_item;
  array[S] int<lower=1, upper=J> score_labeler;
  array[S] int<lower=1, upper=K> score_question; // the class that was scored, or 1 where K is 2
  array[S] int<lower=1, upper=7> score_bin; // from a strong "no" to a strong "yes"
  vector<lower=0, upper=1>[S] score_weight;
}
transformed data {
  // A kind of vote that doesn't occur gets no parameters.
  int has_yes_no = V > 0 && max(question) > 0;
  int has_full = V > 0 && min(question) == 0;
  int has_scores = S > 0;
  int Q = K == 2 ? 1 : K; // With two classes, every score is for the second.
  array[K, Q] vector[7] right_bin;
  for (k in 1 : K) {
    for (q in 1 : Q) {
      right_bin[k, q] = one_hot_vector(7, k == q + K - Q ? 7 : 1);
    }
  }
}
parameters {
  array[has_yes_no * J, K] vector<lower=0, upper=1>[K] theta; // P(yes | class, question)
  array[has_full * J, K] simplex[K] confusion; // P(vote | class)
  array[has_scores * J, K, Q] simplex[7] scoring; // P(bin | class, question)
}
