/**
 * The log-likelihood of ranked lists under Plackett and Luce's model.
 *
 * A list's systems are in levels, whose own order is unknown: a tie, or all but the best and the
 * worst. Each level must beat all of those below it (Ma et al., 2021).
 *
 * @param utility of each entry, list by list, with the best first
 * @param level_end for each entry, the last entry of its level
 * @param list_end and of its list
 * @param weight of each entry's list
 * @param times nodes of an exponential distribution, with the logs of their weights
 */
real lists_log_likelihood(vector utility, array[] int level_end, array[] int list_end,
                          vector weight, vector times, vector log_weights) {
  real total = 0;
  real below = 0; // The log of the summed worth of the lower levels.
  int last = rows(utility);
  while (last > 0) {
    int first = last;
    while (first > 1 && level_end[first - 1] == last) {
      first -= 1;
    }
    if (last == list_end[last]) {
      below = log_sum_exp(utility[first : last]);
    } else if (first == last) {
      below = log_sum_exp(below, utility[last]);
      total += weight[last] * (utility[last] - below);
    } else {
      vector[rows(times)] by_time = log_weights;
      for (e in first : last) {
        by_time += log1m_exp(-exp(utility[e] - below) * times);
      }
      total += weight[last] * log_sum_exp(by_time);
      below = log_sum_exp(below, log_sum_exp(utility[first : last]));
    }
    last = first - 1;
  }
  return total;
}
