"""The parts that label models are composed of: item priors, and labeler models."""
