// Takes the place of functions/outcomes.stan in a tuned build. outcomes.hpp defines these.
vector leads(vector score, vector discrimination, vector position_bias, vector own,
             vector of_controls, array[] int labeler, array[] int left, array[] int right,
             array[] int own_left, array[] int own_right, vector sided);
real outcomes_log_likelihood(matrix counts, vector lead, vector tie, array[] int labeler);
