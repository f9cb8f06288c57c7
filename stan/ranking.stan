// Bradley-Terry with ties, for pairwise votes and ranked lists by many labelers, and gold votes.
// docs/ranking.md has the maths. A lead is the log-odds of the left system's expected share of
// the win, with a tie counting half.
functions {
  #include functions/outcomes.stan
  #include functions/lists.stan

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
  // These scale the sampler's space, and leave the density as it is.
  vector centre(matrix pilot, real mu, real sigma) {
    return (pilot[ : , 1] .* pilot[ : , 2] + mu / square(sigma)) ./ (pilot[ : , 2] + inv_square(sigma));
  }
  // The same for departures from the scores, which make up for any move of those.
  vector centre_given(matrix pilot, vector move, real sigma) {
    return (pilot[ : , 1] - move) .* pilot[ : , 2] ./ (pilot[ : , 2] + inv_square(sigma));
  }
  vector spread(matrix pilot, real sigma) {
    return inv_sqrt(pilot[ : , 2] + inv_square(sigma));
  }
}
data {
  int<lower=2> S; // systems
  int<lower=1> J; // labelers
  int<lower=0> C; // cells: the distinct combinations of a labeler, two sides, a group and controls
  array[C] int<lower=1, upper=J> labeler;
  array[C] int<lower=1, upper=S> left;
  array[C] int<lower=1, upper=S> right;
  vector<lower=0, upper=1>[C] sided; // 0 where the order on the page is unknown
  matrix<lower=0>[C, 3] counts; // weighted
  vector<lower=0>[J] labeler_share; // of all votes

  int<lower=0> V; // views: the pairs of a labeler and a system that met more than once
  array[V] int<lower=1, upper=S> view_system;
  array[C] int<lower=0, upper=V> view_left, view_right; // 0 is none
  int<lower=0> Q; // groups, or 0 for none
  array[C] int<lower=1> group;
  int<lower=0> K; // controls: the left's value less the right's, scaled to a mean square of 1
  matrix[C, K] controls;

  int<lower=0> L; // entries: one system on one ranked list
  array[L] int<lower=1, upper=J> entry_labeler;
  array[L] int<lower=1, upper=S> entry_system;
  array[L] int<lower=1> entry_group;
  array[L] int<lower=0, upper=V> entry_view;
  array[L] int<lower=1, upper=L> level_end, list_end;
  vector<lower=0>[L] entry_weight;
  int<lower=1> T;
  vector[T] times, time_log_weights;

  int<lower=0> G; // gold votes
  array[G] int<lower=1, upper=S> gold_left;
  array[G] int<lower=1, upper=S> gold_right;
  array[G] int<lower=1> gold_group;
  matrix[G, K] gold_controls;
  matrix<lower=0>[G, 3] gold_counts;
  vector[G] observed; // the left system's share of the votes on the same comparison
  int<lower=0> E; // those votes: their gold vote, their cell and their signed weight in that share
  array[E] int<lower=1, upper=G> link_gold;
  array[E] int<lower=1, upper=C> link_cell;
  vector[E] link_weight;

  // Each prior's location and scale. Those of an sd are for its log.
  vector[2] judged_prior, discrimination_sd_prior, position_sd_prior, tie_sd_prior;
  vector[2] position_mean_prior, tie_mean_prior;
  vector[2] view_sd_prior, local_sd_prior, effect_sd_prior, effect_mean_prior, gold_effect_prior;
  vector[2] bias_sd_prior, stretch_prior, coupling_prior, gold_tie_prior;
  real<lower=0> view_degrees, bias_degrees;

  matrix[S, 2] bias_pilot;
  matrix[J, 2] discrimination_pilot, position_pilot, tie_pilot;
  matrix[V, 2] view_pilot;
  matrix[Q * S, 2] local_pilot;
  matrix[J > 1 ? J * K : 0, 2] effect_pilot;
  vector[S] judged_mode, judged_spread;
}
transformed data {
  int A = rows(effect_pilot);
  // Positions in vectors that start with a 0 for "none", and in the scores by group.
  array[C] int own_left, own_right, score_left, score_right;
  array[G] int gold_score_left, gold_score_right;
  for (c in 1 : C) {
    own_left[c] = view_left[c] + 1;
    own_right[c] = view_right[c] + 1;
    score_left[c] = (group[c] - 1) * S + left[c];
    score_right[c] = (group[c] - 1) * S + right[c];
  }
  array[L] int entry_own, entry_score;
  for (e in 1 : L) {
    entry_own[e] = entry_view[e] + 1;
    entry_score[e] = (entry_group[e] - 1) * S + entry_system[e];
  }
  for (g in 1 : G) {
    gold_score_left[g] = (gold_group[g] - 1) * S + gold_left[g];
    gold_score_right[g] = (gold_group[g] - 1) * S + gold_right[g];
  }
}
parameters {
  real<lower=0> discrimination_sd, position_sd, tie_sd, bias_sd;
  real<lower=0> view_sd, local_sd, effect_sd;
  real position_mean, tie_mean;
  real stretch, coupling, gold_tie;
  vector<offset=judged_mode, multiplier=judged_spread>[S] judged;
  vector<offset=centre(bias_pilot, 0, bias_sd), multiplier=spread(bias_pilot, bias_sd)>[S] bias;
  vector<offset=centre(discrimination_pilot, 0, discrimination_sd),
         multiplier=spread(discrimination_pilot, discrimination_sd)>[J] discrimination_raw;
  vector<offset=centre(position_pilot, position_mean, position_sd),
         multiplier=spread(position_pilot, position_sd)>[J] position_bias;
  vector<offset=centre(tie_pilot, tie_mean, tie_sd), multiplier=spread(tie_pilot, tie_sd)>[J] tie_logit;
  vector<offset=centre_given(view_pilot, (judged - mean(judged) - judged_mode)[view_system], view_sd),
         multiplier=spread(view_pilot, view_sd)>[V] view;
  vector<offset=centre_given(local_pilot, to_vector(rep_matrix(judged - mean(judged) - judged_mode, Q)), local_sd),
         multiplier=spread(local_pilot, local_sd)>[Q * S] local;
  vector[K] effect_mean, gold_effect;
  vector<offset=centre(effect_pilot, 0, effect_sd), multiplier=spread(effect_pilot, effect_sd)>[A] effect;
}
transformed parameters {
  // Its mean over the votes is 1, which fixes the scale of the scores.
  vector[J] discrimination = 1 + discrimination_raw
                             - labeler_share * dot_product(labeler_share, discrimination_raw) / dot_self(labeler_share);
}
model {
  discrimination_sd ~ lognormal(discrimination_sd_prior[1], discrimination_sd_prior[2]);
  position_sd ~ lognormal(position_sd_prior[1], position_sd_prior[2]);
  tie_sd ~ lognormal(tie_sd_prior[1], tie_sd_prior[2]);
  view_sd ~ lognormal(view_sd_prior[1], view_sd_prior[2]);
  local_sd ~ lognormal(local_sd_prior[1], local_sd_prior[2]);
  effect_sd ~ lognormal(effect_sd_prior[1], effect_sd_prior[2]);
  effect_mean ~ normal(effect_mean_prior[1], effect_mean_prior[2]);
  position_mean ~ normal(position_mean_prior[1], position_mean_prior[2]);
  tie_mean ~ normal(tie_mean_prior[1], tie_mean_prior[2]);

  // No vote sees the scores' mean, so it is held near 0, on the scale of their own uncertainty.
  mean(judged) ~ normal(0, norm2(judged_spread) / S);
  judged - mean(judged) ~ normal(judged_prior[1], judged_prior[2]);
  discrimination_raw ~ normal(0, discrimination_sd);
  position_bias ~ normal(position_mean, position_sd);
  tie_logit ~ normal(tie_mean, tie_sd);
  view ~ student_t(view_degrees, 0, view_sd);
  local ~ normal(0, local_sd);
  effect ~ normal(0, effect_sd);

  vector[max(Q, 1) * S] by_group = Q ? to_vector(rep_matrix(judged, Q)) + local : judged;
  vector[V + 1] own = append_row(0, view);
  vector[K ? C : 0] of_controls;
  if (K) {
    of_controls = controls * effect_mean;
  }
  if (A) {
    of_controls += rows_dot_product(controls, to_matrix(effect, J, K, 0)[labeler]);
  }
  vector[C] lead = leads(by_group, discrimination, position_bias, own, of_controls, labeler,
                         score_left, score_right, own_left, own_right, sided);
  target += outcomes_log_likelihood(counts, lead, tie_logit, labeler);
  vector[L] utility = discrimination[entry_labeler] .* by_group[entry_score] + own[entry_own];
  target += lists_log_likelihood(utility, level_end, list_end, entry_weight, times, time_log_weights);

  // Without gold, the rest follows its prior and is left out of the results.
  bias_sd ~ lognormal(bias_sd_prior[1], bias_sd_prior[2]);
  stretch ~ normal(stretch_prior[1], stretch_prior[2]);
  coupling ~ normal(coupling_prior[1], coupling_prior[2]);
  gold_tie ~ normal(gold_tie_prior[1], gold_tie_prior[2]);
  gold_effect ~ normal(gold_effect_prior[1], gold_effect_prior[2]);
  bias ~ student_t(bias_degrees, 0, bias_sd);

  vector[G] gold_lead = stretch * (by_group[gold_score_left] - by_group[gold_score_right])
                        + bias[gold_left] - bias[gold_right];
  if (K && G) {
    gold_lead += gold_controls * (effect_mean + gold_effect);
  }
  vector[G] expected = rep_vector(0.5, G);
  for (e in 1 : E) {
    expected[link_gold[e]] += link_weight[e] * (inv_logit(lead[link_cell[e]]) - 0.5);
  }
  vector[G] given = lead_given_votes(gold_lead, expected, observed, exp(coupling));
  target += outcomes_log_likelihood(gold_counts, given, [gold_tie]', ones_int_array(G));
}
