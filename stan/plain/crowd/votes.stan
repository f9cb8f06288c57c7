data {
  // The crowd stage of CrowdModel. It extends equations 3.2 and 9.5 of Saldias, Protopapas and
  // Pichara (2019) to both kinds of vote at once.
  int<lower=2> K; // classes
  int<lower=1> J; // labelers
  int<lower=1> N; // items
  array[N] int<lower=0, upper=K> gold; // the known class, or 0
  int<lower=1> V; // votes
  array[V] int<lower=1, upper=N> item;
  array[V] int<lower=1, upper=J> labeler;
  array[V] int<lower=0, upper=K> question; // the class that was asked about, or 0 for "which?"
  array[V] int<lower=0, upper=K> answer; // 0 or 1, or the class that was voted for
}
transformed data {
  // A kind of vote that doesn't occur gets no parameters.
  int has_yes_no = max(question) > 0;
  int has_full = min(question) == 0;
}
parameters {
  array[has_yes_no * J, K] vector<lower=0, upper=1>[K] theta; // P(yes | class, question)
  array[has_full * J, K] simplex[K] confusion; // P(vote | class)
}
