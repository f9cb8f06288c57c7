// Labelers pooled toward the crowd, for one kind of vote. A matrix has a row per
// (labeler, question, true class) and a column per answer, the right one first.

/**
 * The Dirichlet prior of each row: floor_count + concentration * softmax(crowd's row - skill).
 *
 * @param crowd the crowd's log-odds of each wrong answer, a row per (question, true class)
 * @param skill how far each labeler's log-odds of a wrong answer lie below the crowd's
 */
matrix pooled_prior(matrix crowd, vector skill, real log_concentration, real floor_count) {
  int R = rows(crowd) * size(skill);
  matrix[rows(crowd), cols(crowd)] crowd_odds = exp(crowd);
  row_vector[size(skill)] shrink = exp(-skill');
  matrix[R, cols(crowd) + 1] odds;
  odds[ : , 1] = ones_vector(R);
  for (a in 1 : cols(crowd)) {
    odds[ : , a + 1] = to_vector(crowd_odds[ : , a] * shrink);
  }
  vector[R] total = odds * ones_vector(cols(odds));
  return floor_count + diag_pre_multiply(exp(log_concentration) / total, odds);
}

/**
 * Each answer's crowd-level logit is normal(0, 1), the right answer's normal(margin, 1).
 * This is the density that follows for the log-odds against the right answer.
 */
real crowd_logits_lpdf(matrix crowd, real margin) {
  matrix[rows(crowd), cols(crowd)] gap = crowd + margin;
  vector[rows(crowd)] total = gap * ones_vector(cols(crowd));
  return -0.5 * (dot_self(to_vector(gap)) - dot_self(total) / (cols(crowd) + 1));
}
