"""Gold as one value: its labels, its weights, how it was drawn, and what a fit would make of it."""
