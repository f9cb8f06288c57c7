// A change of variables that makes Dirichlet log-odds close to standard normal.
//
// The log of a rare answer's probability has a long tail on one side and a cliff on the
// other, which forces small steps on NUTS and suits ADVI badly. The map
//   log_odds = centre + slope * raw - bend * sqrt(raw^2 + 2)
// has a slope for each side. It only eases sampling: its Jacobian keeps the density exact.

/**
 * The centre, slope and bend for rows that are roughly dirichlet(counts).
 *
 * @param counts a row per distribution and a column per outcome, the reference first
 */
array[] matrix reparam_for(matrix counts) {
  int R = rows(counts);
  int W = cols(counts) - 1;
  matrix[R, W + 1] tails = 0.7 ./ counts;
  matrix[R, W + 1] variances = inv(counts + 1);
  matrix[R, W] tail = tails[ : , 2 : ];
  matrix[R, W] variance = variances[ : , 2 : ];
  matrix[R, W] reference_tail = rep_matrix(tails[ : , 1], W);
  matrix[R, W] reference_variance = rep_matrix(variances[ : , 1], W);
  return {log(reference_variance ./ variance),
          sqrt(variance + reference_variance) + tail + reference_tail, tail - reference_tail};
}

/** The log-odds, and the log of the map's Jacobian. */
tuple(matrix, real) reparam_log_odds(matrix raw, array[] matrix reparam) {
  matrix[rows(raw), cols(raw)] root = sqrt(square(raw) + 2);
  return (reparam[1] + reparam[2] .* raw - reparam[3] .* root,
          sum(log(reparam[2] - reparam[3] .* raw ./ root)));
}

/** The log-odds, with the Jacobian added to the target. */
matrix reparam_log_odds_lp(matrix raw, array[] matrix reparam) {
  tuple(matrix[rows(raw), cols(raw)], real) result = reparam_log_odds(raw, reparam);
  target += result.2;
  return result.1;
}
