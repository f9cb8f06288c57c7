"""The kinds of vote. Each owns its encoding, its tally, its point label and its checks."""
