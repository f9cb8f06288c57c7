// Takes the place of functions/outcomes.stan in a tuned build. outcomes.hpp defines it.
real outcomes_log_likelihood(matrix counts, vector lead, vector tie);
