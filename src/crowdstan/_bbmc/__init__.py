"""BBMC: labelers with systematic preferences."""
