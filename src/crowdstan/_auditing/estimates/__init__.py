"""One estimator, and the shares, differences, statistics and leaderboards that use it."""
