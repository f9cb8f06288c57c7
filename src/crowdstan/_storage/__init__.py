"""Saved files, and their migrations."""
