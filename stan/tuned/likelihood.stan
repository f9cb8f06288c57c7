// Takes the place of functions/likelihood.stan in a tuned build. kernel.hpp defines it.
real votes_log_likelihood(matrix log_table, matrix log_weights, array[] int group,
                          array[] int first_vote, array[] int column);
