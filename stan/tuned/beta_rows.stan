// Takes the place of functions/beta_rows.stan in a tuned build. beta_rows.hpp defines it.
vector beta_rows(matrix raw, array[] matrix reparam, vector alpha, vector beta);
