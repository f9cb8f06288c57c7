"""From what labelers see to what is true: the remedies, and the second stage."""
