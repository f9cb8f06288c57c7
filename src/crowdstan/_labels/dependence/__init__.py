"""Measuring dependence between votes, and adjusting for it.

Its sources are near-duplicate labelers, correlated repeats, and rules that abstain.
"""
