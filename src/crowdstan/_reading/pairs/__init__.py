"""Pairwise votes: which of two systems is the better."""
