"""Turning features into a prior on each item's class."""
