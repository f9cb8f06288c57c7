"""Cells to votes, by a schema that has been settled."""
