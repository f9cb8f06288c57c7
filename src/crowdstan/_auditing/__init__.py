"""The audit's design, and the estimates and bounds that it backs.

Everything here takes probabilities and known labels, and knows no model.
"""
