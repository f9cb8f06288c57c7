"""Files and tables to votes, pairs, known labels and features.

A ``Problem`` holds them together, with the votes as one sparse matrix.
"""
