// The recommended model: both kinds of vote, pooled labelers and look-alike items.
// docs/models.md has the maths. A part that is switched off has parameters of size zero.
functions {
  #include functions/likelihood.stan
  #include functions/log_odds.stan
  #include functions/stretch.stan
  #include functions/pooling.stan
}
data {
  #include data/votes.stan
  array[N] int<lower=1, upper=K + 1> group; // 1, or 1 + the gold class
  int<lower=0, upper=1> pooled;
  int<lower=0, upper=1> look_alikes;
  int<lower=0, upper=1> gold_by_class;

  // The kinds of vote that occur, yes/no before full. For each, a row per
  // (labeler, question, true class) and a column per answer, the right one first.
  int<lower=1, upper=2> kinds;
  array[kinds] int<lower=1> questions;
  array[kinds] int<lower=2> answers;
  int<lower=1> cells;
  array[cells] int<lower=1, upper=cells> table_order;

  vector<lower=0>[cells] fixed_prior; // used without pooling
  vector[kinds] margin; // prior log-odds of the right answer against one wrong answer
  vector<lower=0>[kinds] least;
  real typical_log_concentration;
  matrix<lower=0>[K, K] look_alike_prior;

  // A rough posterior. It shapes the sampler's space and leaves the density as it is.
  int<lower=0> crowd_size;
  vector<lower=0>[cells] expected_votes;
  vector[crowd_size] crowd_centre;
  vector<lower=0>[crowd_size] crowd_spread;
  vector[pooled * J] skill_centre;
  vector<lower=0>[pooled * J] skill_spread;
  vector[pooled * kinds] log_concentration_centre;
  vector<lower=0>[pooled * kinds] log_concentration_spread;
  matrix<lower=0>[1, K] apparent_counts;
  matrix<lower=0>[look_alikes * K, K] origin_counts;
  array[K * K] int<lower=1, upper=K * K> origin_order;
}
transformed data {
  array[3] matrix[1, K - 1] apparent_stretch = stretch_for(apparent_counts);
  array[3] matrix[look_alikes * K, K - 1] origin_stretch = stretch_for(origin_counts);
  // Where each kind's share of a long vector begins.
  array[kinds] int R;
  array[kinds + 1] int cell_start = ones_int_array(kinds + 1);
  array[kinds + 1] int raw_start = ones_int_array(kinds + 1);
  array[kinds + 1] int crowd_start = ones_int_array(kinds + 1);
  for (v in 1 : kinds) {
    R[v] = J * questions[v] * K;
    cell_start[v + 1] = cell_start[v] + R[v] * answers[v];
    raw_start[v + 1] = raw_start[v] + R[v] * (answers[v] - 1);
    crowd_start[v + 1] = crowd_start[v] + questions[v] * K * (answers[v] - 1);
  }
  // Votes can't tell a skill that all share from the crowd's own log-odds. So the sampler
  // moves skills relative to their weighted mean, and that mean on its own wider scale.
  vector[pooled * J] skill_weight = inv_square(skill_spread) / sum(inv_square(skill_spread));
  real level_scale = sqrt(sum(inv_square(skill_spread)) / (J + sum(questions) * K / 2.0));
}
parameters {
  vector[raw_start[kinds + 1] - 1] raw;
  vector<offset=crowd_centre, multiplier=crowd_spread>[crowd_size] crowd;
  vector<offset=skill_centre, multiplier=skill_spread>[pooled * J] skill;
  vector<offset=log_concentration_centre, multiplier=log_concentration_spread>[pooled * kinds] log_concentration;
  // pi and the look-alike matrix, factored the other way round as P(apparent class) and
  // P(true class | apparent class). Items without gold inform the first factor alone.
  matrix[1, K - 1] apparent_raw;
  matrix[look_alikes * K, K - 1] origin_raw;
}
transformed parameters {
  matrix[1, K - 1] apparent = stretched_lp(apparent_raw, apparent_stretch);
  matrix[look_alikes * K, K - 1] origin = stretched_lp(origin_raw, origin_stretch);
}
model {
  // Labelers.
  real mean_skill = pooled ? dot_product(skill_weight, skill) : 0;
  real level = pooled ? level_scale * mean_skill : 0;
  skill - mean_skill + level ~ std_normal();
  log_concentration ~ normal(typical_log_concentration, 1);

  vector[cells] log_p;
  for (v in 1 : kinds) {
    int A = answers[v];
    int first = cell_start[v];
    int last = cell_start[v + 1] - 1;
    matrix[R[v], A] alpha;
    real log_gamma_of_sum = 0;
    if (pooled) {
      matrix[R[v] %/% J, A - 1] crowd_rows = to_matrix(crowd[crowd_start[v] : crowd_start[v + 1] - 1],
                                                       R[v] %/% J, A - 1);
      crowd_rows ~ crowd_logits(margin[v] + level);
      alpha = pooled_prior(crowd_rows, skill - mean_skill, log_concentration[v], least[v]);
      log_gamma_of_sum = lgamma(A * least[v] + exp(log_concentration[v]));
    } else {
      alpha = to_matrix(fixed_prior[first : last], R[v], A);
    }
    log_p[first : last] = to_vector(answers_lp(
      to_matrix(raw[raw_start[v] : raw_start[v + 1] - 1], R[v], A - 1), alpha,
      to_matrix(expected_votes[first : last], R[v], A), log_gamma_of_sum));
  }

  // Classes. log_joint has a row per apparent class and a column per true class.
  vector[K] log_apparent = log_probabilities(apparent)[1]';
  matrix[K, K] log_joint = rep_matrix(log_apparent, K);
  vector[K] log_pi = log_apparent;
  if (look_alikes) {
    log_joint += as_table(log_probabilities(origin), origin_order, K);
    log_pi = log(ones_row_vector(K) * exp(log_joint))';
  } else {
    log_joint += log(identity_matrix(K));
  }
  matrix[K, K] log_look_alike = log_joint - rep_matrix(log_pi', K);
  // pi ~ dirichlet(1) and each true class's look-alikes ~ dirichlet, with their Jacobians.
  target += sum(log_pi);
  if (look_alikes) {
    target += dot_product(to_vector(look_alike_prior'), to_vector(log_look_alike));
  }

  // Votes depend on the apparent class. A gold item is weighted by its true class's column.
  target += votes_log_likelihood(to_matrix(log_p[table_order], K, cells %/% K),
                                 append_col(log_apparent, gold_by_class ? log_look_alike : log_joint),
                                 group, first_vote, column);
}
generated quantities {
  vector[raw_start[kinds + 1] - 1] log_odds;
  for (v in 1 : kinds) {
    int A = answers[v];
    matrix[R[v], A] counts = to_matrix(expected_votes[cell_start[v] : cell_start[v + 1] - 1], R[v], A);
    if (pooled) {
      counts += pooled_prior(to_matrix(crowd[crowd_start[v] : crowd_start[v + 1] - 1], R[v] %/% J, A - 1),
                             skill - dot_product(skill_weight, skill), log_concentration[v], least[v]);
    } else {
      counts += to_matrix(fixed_prior[cell_start[v] : cell_start[v + 1] - 1], R[v], A);
    }
    log_odds[raw_start[v] : raw_start[v + 1] - 1] = to_vector(stretched(
      to_matrix(raw[raw_start[v] : raw_start[v + 1] - 1], R[v], A - 1), stretch_for(counts)).1);
  }
}
