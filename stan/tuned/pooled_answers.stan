// Takes the place of functions/pooled_answers.stan in a tuned build. pooled_answers.hpp defines it.
vector pooled_answers(matrix raw, matrix crowd, vector skill, real log_concentration,
                      real floor_count, matrix expected_votes);
