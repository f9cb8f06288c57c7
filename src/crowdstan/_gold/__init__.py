"""The audit, with its weights and its balance check, and known items' held-out probabilities."""
