"""Shares, differences, leaderboards and any other statistic of the true labels."""
