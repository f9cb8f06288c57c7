"""Files and tables to votes, pairs, known labels and features.

Votes are read in three steps: ``profile`` describes each column, ``schema`` settles what the
columns mean, and ``converting`` follows that. A ``Problem`` holds the result as one sparse matrix.
"""
