"""Running an engine on any model, judging its convergence, and what all fits share."""
