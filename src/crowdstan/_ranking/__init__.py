"""Bradley-Terry with ties, for many judges and a few people. docs/ranking.md has the maths."""
