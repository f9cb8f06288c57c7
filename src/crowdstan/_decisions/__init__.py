"""From probabilities to decisions, with bounds that gold checks."""
