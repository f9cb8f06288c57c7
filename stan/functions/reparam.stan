// A change of variables that makes Dirichlet log-odds close to standard normal.
//
// The log of a gamma(count) variable has a cliff above and a long tail below, which forces
// small steps on NUTS and suits ADVI badly. In that tail, its quantile at a normal deviate z
// is about -z^2 / (2 count). So the map is
//   log_odds = centre + slope * raw - below / (2 count) + above / (2 reference count),
// where below is about raw^2 for a negative raw and fades for a positive one, and above is
// its mirror image. The map only eases sampling: its Jacobian keeps the density exact.

/**
 * The centre, the slope and the weights of both tails, for rows that are roughly dirichlet(counts).
 *
 * @param counts a row per distribution and a column per outcome, the reference first
 */
array[] matrix reparam_for(matrix counts) {
  int R = rows(counts);
  int W = cols(counts) - 1;
  matrix[R, W + 1] tails = 0.5 ./ counts;
  matrix[R, W + 1] variances = inv(counts + 1);
  matrix[R, W] variance = variances[ : , 2 : ];
  matrix[R, W] reference_variance = rep_matrix(variances[ : , 1], W);
  return {log(reference_variance ./ variance), sqrt((variance + reference_variance) / 2),
          tails[ : , 2 : ], rep_matrix(tails[ : , 1], W)};
}

/** The log-odds, and the log of the map's Jacobian. */
tuple(matrix, real) reparam_log_odds(matrix raw, array[] matrix reparam) {
  matrix[rows(raw), cols(raw)] root = sqrt(square(raw) + 4);
  matrix[rows(raw), cols(raw)] down = reparam[3] .* square((root - raw) / 2);
  matrix[rows(raw), cols(raw)] up = reparam[4] .* square((root + raw) / 2);
  return (reparam[1] + reparam[2] .* raw - down + up,
          sum(log(reparam[2] + 2 * (down + up) ./ root)));
}

/** The log-odds, with the Jacobian added to the target. */
matrix reparam_log_odds_lp(matrix raw, array[] matrix reparam) {
  tuple(matrix[rows(raw), cols(raw)], real) result = reparam_log_odds(raw, reparam);
  target += result.2;
  return result.1;
}
