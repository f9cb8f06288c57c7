"""Plumbing: errors, files, limits, paths, threads, Numba and softmax."""
