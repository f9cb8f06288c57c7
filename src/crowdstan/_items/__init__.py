"""Priors on the classes of items."""
