// Takes the place of functions/difficulty.stan in a tuned build. difficulty.hpp defines it.
matrix log_right_votes(matrix log_odds, vector shift, real sigma, vector node, vector weight,
                       array[] int first_vote, array[] int column, matrix sign);
