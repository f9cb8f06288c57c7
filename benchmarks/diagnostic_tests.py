"""Simulated diagnostic studies, in which the tests err independently."""

import numpy as np
import pandas as pd

import crowdstan as cs


def _study(rng, chance, sensitivity, specificity, groups=None):
    """The votes, the truth, and each item's population if there are several."""
    truth = rng.random(len(chance)) < chance
    positive = np.where(truth[:, None], sensitivity, 1 - specificity)
    results = pd.DataFrame((rng.random(positive.shape) < positive).astype(int))
    return cs.read_votes(results, format="wide"), pd.Series(truth.astype(int)), groups


def rare_screen(seed):
    rng = np.random.default_rng(seed)
    tests = rng.integers(3, 7)
    chance = np.full(2000, rng.uniform(0.01, 0.1))
    return _study(rng, chance, rng.uniform(0.7, 0.95, tests), rng.uniform(0.85, 0.99, tests))


def experts_among_guessers(seed):
    rng = np.random.default_rng(seed)
    accuracy = np.append(rng.uniform(0.9, 0.98, 3), np.full(rng.integers(5, 31), 0.5))
    return _study(rng, np.full(600, rng.uniform(0.3, 0.7)), accuracy, accuracy)


def two_populations(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=1500)
    chance = np.array([rng.uniform(0.02, 0.2), rng.uniform(0.5, 0.8)])[group]
    return _study(rng, chance, *rng.uniform(0.85, 0.99, (2, 2)), pd.Series(group))


DESIGNS = rare_screen, experts_among_guessers, two_populations
