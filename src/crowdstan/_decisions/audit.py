"""Which items to get gold for."""

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, check_count
from crowdstan._results.state import FitState
from crowdstan._types import Seed


def audit(state: FitState, n: int, seed: Seed) -> pd.DataFrame:
    check_count("n", n)
    if seed is not None:
        check_count("seed", seed, 0)
    rest = np.flatnonzero(state.problem.gold < 0)
    if not len(rest):
        raise InputError("Every item is gold already, so there is nothing to audit.")
    chosen = np.random.default_rng(seed).permutation(rest)[:n]
    return pd.DataFrame({"label": None}, state.problem.votes.items[chosen].rename("item"))
