"""A fit's tables and draws, each a function of its state."""
