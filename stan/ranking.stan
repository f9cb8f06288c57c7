// Bradley-Terry with ties, for pairwise votes by many labelers and a few gold votes.
// docs/ranking.md has the maths. A lead is the log-odds of the left system's expected share of
// the win, with a tie counting half.
functions {
  // Davidson's (1970) ties. tie is the log-odds of a tie between equals, and the columns of
  // counts are the votes for the left, for a tie and for the right.
  real outcomes_lpdf(matrix counts, vector lead, vector tie) {
    vector[rows(lead)] odds = exp(tie);
    vector[rows(lead)] natural = lead / 2 + asinh(odds .* sinh(lead / 2));
    return dot_product(counts[ : , 1] - counts[ : , 3], natural)
           + dot_product(counts[ : , 2], tie)
           - dot_product(counts * rep_vector(1, 3), log(cosh(natural) + odds));
  }

  // A share that rounds to 0 or 1 would have no finite log-odds.
  vector inside(vector share) {
    return fmin(fmax(share, 1e-9), 1 - 1e-9);
  }

  // A gold vote's lead, once the share that its comparison's votes gave is known. The gold vote and
  // a vote have this odds ratio (Plackett, 1965), which leaves the gold vote's expected share as it is.
  vector lead_given_votes(vector lead, vector expected, vector observed, real ratio) {
    vector[rows(lead)] p = inv_logit(lead);
    vector[rows(lead)] q = inside(expected);
    vector[rows(lead)] root = sqrt(1 + 2 * (ratio - 1) * (p + q - 2 * p .* q)
                                   + square((ratio - 1) * (p - q)));
    vector[rows(lead)] both = 2 * ratio * p .* q ./ (1 + (ratio - 1) * (p + q) + root);
    return logit(inside(p + (both - p .* q) ./ (q .* (1 - q)) .* (observed - q)));
  }

  // Where a pooled group lies, given its sd and a pilot run's estimates and precisions.
  // These two scale the sampler's space, and leave the density as it is.
  vector centre(matrix pilot, real mu, real sigma) {
    return (pilot[ : , 1] .* pilot[ : , 2] + mu / square(sigma)) ./ (pilot[ : , 2] + inv_square(sigma));
  }
  vector spread(matrix pilot, real sigma) {
    return inv_sqrt(pilot[ : , 2] + inv_square(sigma));
  }
}
data {
  int<lower=2> S; // systems
  int<lower=1> J; // labelers
  int<lower=1> C; // cells: the distinct combinations of a labeler and two sides
  array[C] int<lower=1, upper=J> labeler;
  array[C] int<lower=1, upper=S> left;
  array[C] int<lower=1, upper=S> right;
  vector<lower=0, upper=1>[C] sided; // 0 where the order on the page is unknown
  matrix<lower=0>[C, 3] counts; // a vote that shares its item counts for less than 1
  vector<lower=0>[J] labeler_share; // of all votes

  int<lower=0> G; // gold votes
  array[G] int<lower=1, upper=S> gold_left;
  array[G] int<lower=1, upper=S> gold_right;
  matrix<lower=0>[G, 3] gold_counts;
  vector[G] observed; // the left system's share of the votes on the same comparison
  int<lower=0> E; // those votes: their gold vote, their cell and their signed weight in that share
  array[E] int<lower=1, upper=G> link_gold;
  array[E] int<lower=1, upper=C> link_cell;
  vector[E] link_weight;

  // Each prior's location and scale. Those of an sd are for its log.
  vector[2] judged_sd_prior, discrimination_sd_prior, position_sd_prior, tie_sd_prior;
  vector[2] position_mean_prior, tie_mean_prior;
  vector[2] bias_sd_prior, stretch_prior, coupling_prior, gold_tie_prior;
  real<lower=0> judged_degrees, bias_degrees;

  matrix[S, 2] judged_pilot, bias_pilot;
  matrix[J, 2] discrimination_pilot, position_pilot, tie_pilot;
}
parameters {
  real<lower=0> judged_sd, discrimination_sd, position_sd, tie_sd, bias_sd;
  real position_mean, tie_mean;
  real stretch, coupling, gold_tie;
  vector<offset=centre(judged_pilot, 0, judged_sd), multiplier=spread(judged_pilot, judged_sd)>[S] judged;
  vector<offset=centre(bias_pilot, 0, bias_sd), multiplier=spread(bias_pilot, bias_sd)>[S] bias;
  vector<offset=centre(discrimination_pilot, 0, discrimination_sd),
         multiplier=spread(discrimination_pilot, discrimination_sd)>[J] keenness;
  vector<offset=centre(position_pilot, position_mean, position_sd),
         multiplier=spread(position_pilot, position_sd)>[J] position_bias;
  vector<offset=centre(tie_pilot, tie_mean, tie_sd), multiplier=spread(tie_pilot, tie_sd)>[J] tie_logit;
}
transformed parameters {
  // Its mean over the votes is 1, which fixes the scale of the scores.
  vector[J] discrimination = 1 + keenness
                             - labeler_share * dot_product(labeler_share, keenness) / dot_self(labeler_share);
}
model {
  judged_sd ~ lognormal(judged_sd_prior[1], judged_sd_prior[2]);
  discrimination_sd ~ lognormal(discrimination_sd_prior[1], discrimination_sd_prior[2]);
  position_sd ~ lognormal(position_sd_prior[1], position_sd_prior[2]);
  tie_sd ~ lognormal(tie_sd_prior[1], tie_sd_prior[2]);
  position_mean ~ normal(position_mean_prior[1], position_mean_prior[2]);
  tie_mean ~ normal(tie_mean_prior[1], tie_mean_prior[2]);

  judged ~ student_t(judged_degrees, 0, judged_sd);
  keenness ~ normal(0, discrimination_sd);
  position_bias ~ normal(position_mean, position_sd);
  tie_logit ~ normal(tie_mean, tie_sd);
  vector[C] lead = discrimination[labeler] .* (judged[left] - judged[right])
                   + sided .* position_bias[labeler];
  counts ~ outcomes(lead, tie_logit[labeler]);

  // Without gold, the rest follows its prior and is left out of the results.
  bias_sd ~ lognormal(bias_sd_prior[1], bias_sd_prior[2]);
  stretch ~ normal(stretch_prior[1], stretch_prior[2]);
  coupling ~ normal(coupling_prior[1], coupling_prior[2]);
  gold_tie ~ normal(gold_tie_prior[1], gold_tie_prior[2]);
  bias ~ student_t(bias_degrees, 0, bias_sd);

  vector[S] score = stretch * judged + bias; // among the gold's voters
  vector[G] expected = rep_vector(0.5, G);
  for (e in 1 : E) {
    expected[link_gold[e]] += link_weight[e] * (inv_logit(lead[link_cell[e]]) - 0.5);
  }
  gold_counts ~ outcomes(lead_given_votes(score[gold_left] - score[gold_right], expected, observed, exp(coupling)),
                         rep_vector(gold_tie, G));
}
