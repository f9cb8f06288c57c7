// Votes, encoded as in functions/likelihood.stan.
int<lower=2> K; // classes
int<lower=1> J; // labelers
int<lower=0> N; // items
int<lower=0> V; // votes
array[N + 1] int<lower=1, upper=V + 1> first_vote; // where each item's votes start
array[V] int<lower=1> column; // the column of the table that each vote selects
