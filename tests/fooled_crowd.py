"""A crowd that breaks the model, which the tests of the decisions share."""

from functools import cache

import numpy as np
import pandas as pd
from helpers import accurate_crowd

import crowdstan as cs

RNG = np.random.default_rng(0)
TRUTH = pd.Series(RNG.choice(3, 1200, p=[0.6, 0.38, 0.02]))
GROUP = pd.Series(np.where(TRUTH.index % 3, "large", "small"))
# In the small group, a fifth of class 0 fools everybody.
SEEN = TRUTH.mask((GROUP == "small") & (TRUTH == 0) & (RNG.random(1200) < 0.2), 1)
VOTES = cs.read_votes(accurate_crowd(SEEN, RNG, labelers=5, accuracy=0.65))


def fitted(audit=None, model=cs.CrowdModel, gold=None):
    return model().fit(VOTES, gold, audit=audit, method="cavi", seed=1)


@cache
def without_gold():
    return fitted()
