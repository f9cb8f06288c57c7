// Labelers pooled toward the crowd: each row of answers ~ dirichlet(pooled_prior(...)).
functions {
  #include functions/pooling.stan
  #include functions/pooled_answers.stan
}
data {
  vector[kinds] margin; // prior log-odds of the right answer against one wrong answer
  vector<lower=0>[kinds] floor_count;
  real typical_log_concentration;
  real<lower=0> skill_sd;
  // From the pilot run.
  vector[K * (cells %/% (J * K) - sum(questions))] crowd_centre;
  vector<lower=0>[size(crowd_centre)] crowd_spread;
  vector[J] skill_centre;
  vector<lower=0>[J] skill_spread;
  vector[kinds] log_concentration_centre;
  vector<lower=0>[kinds] log_concentration_spread;
}
transformed data {
  array[kinds + 1] int crowd_start;
  for (v in 1 : kinds + 1) {
    crowd_start[v] = 1 + (raw_start[v] - 1) %/% J;
  }
  // Votes can't tell a skill that all share from the crowd's own log-odds. So the sampler
  // moves skills relative to their weighted mean, and that mean on its own wider scale.
  vector[J] skill_weight = inv_square(skill_spread) / sum(inv_square(skill_spread));
  real level_scale = sqrt(sum(inv_square(skill_spread))
                          / (J / square(skill_sd) + sum(questions) * K / 2.0));
}
parameters {
  vector<offset=crowd_centre, multiplier=crowd_spread>[size(crowd_centre)] crowd;
  vector<offset=skill_centre, multiplier=skill_spread>[J] skill;
  vector<offset=log_concentration_centre, multiplier=log_concentration_spread>[kinds] log_concentration;
}
model {
  real mean_skill = dot_product(skill_weight, skill);
  real level = level_scale * mean_skill;
  skill - mean_skill + level ~ normal(0, skill_sd);
  log_concentration ~ normal(typical_log_concentration, 1);
  // The prior has no mass 18 sds out. Warmup can throw a chain there, and lgamma's rounding traps it.
  if (max(log_concentration) > typical_log_concentration + 18) {
    target += negative_infinity();
  }

  vector[cells] log_p;
  for (v in 1 : kinds) {
    matrix[R[v] %/% J, answers[v] - 1] crowd_rows = rows_of(crowd, crowd_start, v, R[v] %/% J);
    crowd_rows ~ crowd_logits(margin[v] + level);
    int count = R[v] * answers[v];
    vector[count + 1] found = pooled_answers(
      rows_of(raw, raw_start, v, R[v]), crowd_rows, skill - mean_skill, log_concentration[v],
      floor_count[v], rows_of(expected_votes, cell_start, v, R[v]));
    log_p[cell_start[v] : cell_start[v + 1] - 1] = found[ : count];
    target += found[count + 1];
  }
}
generated quantities {
  vector[raw_start[kinds + 1] - 1] log_odds;
  for (v in 1 : kinds) {
    matrix[R[v], answers[v]] alpha = pooled_prior(
      rows_of(crowd, crowd_start, v, R[v] %/% J), skill - dot_product(skill_weight, skill),
      log_concentration[v], floor_count[v]);
    log_odds[raw_start[v] : raw_start[v + 1] - 1] = answer_log_odds(
      rows_of(raw, raw_start, v, R[v]), alpha + rows_of(expected_votes, cell_start, v, R[v]));
  }
}
