"""Choose the truth stage's constants again with each real set left out, and score that set."""

import itertools
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import public_sets, quietly, show

import crowdstan as cs
from crowdstan._checks import drift
from crowdstan._results.fit import state_of
from crowdstan._truth import default

DISTANCES = (0.02, 0.03, 0.04, 0.06, 0.08, 1.0)
DEFAULTS = {
    "CORRELATION": (0, 0.1, 0.2),
    "PANEL": (0, 2, 4, 8),
    "HEDGE": (0.1, 0.2, 0.4),
    "ANCHORED_HEDGE": (0.2, 0.5, 0.8),
}


def scores(data):
    rows = {}
    for distance in DISTANCES:
        with patch.object(drift, "MOST_DISTANCE", distance):
            state = state_of(quietly(cs.CrowdModel().fit, data.votes, method="cavi"))
        thinned = state.remedies.thinned(state.problem)
        known = state.problem.votes.items.get_indexer(data.truth.index)
        truth = state.problem.votes.classes.get_indexer(data.truth)
        for values in itertools.product(*DEFAULTS.values()):
            with patch.multiple(default, **dict(zip(DEFAULTS, values, strict=True))):
                stage = default.Default.of(thinned, anchored=state.remedies.anchored)
            p = stage.apply(thinned, state.apparent).probabilities[known]
            loss = -np.log(p[np.arange(len(p)), truth]).mean()
            rows[distance, *values] = (p.argmax(axis=1) == truth).mean(), loss
    return pd.DataFrame(rows, ["accuracy", "log loss"]).T


if __name__ == "__main__":
    every = {name: scores(data) for name, data in public_sets().items()}
    rows = {}
    for name, own in every.items():
        best = sum(table for other, table in every.items() if other != name)["log loss"].idxmin()
        rows[name] = dict(zip(["MOST_DISTANCE", *DEFAULTS], best, strict=True)) | dict(
            own.loc[best]
        )
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    show("The constants with the least log loss on the other 17 sets", table)
