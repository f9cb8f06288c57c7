"""Choose the truth stage's constants again with each real set left out, and score that set.

Real crowds never fit the model, so they alone would always choose to be wary. Simulated crowds
that do fit it therefore take part in each choice, with a fifth of the weight. Each real set takes
part twice: whole, and thinned to three votes per item.
"""

import itertools
from unittest.mock import Mock, patch

import numpy as np
import pandas as pd
from common import public_sets, quietly, show

import crowdstan as cs
from crowdstan._checks.shared_error import shared_error
from crowdstan._results.state import state_of
from crowdstan._truth import wariness

GRID = {
    "RESOLUTION": (0.04, 0.08, 0.16, 0.32),
    "USUAL": (0.1, 0.15, 0.2, 0.3, 0.4),
    "UNSEEN": (0, 2, 4, 8),
    "DISTANCE": (0.03, 0.04, 0.05, 0.06, 0.08),
}


def scores(votes, known_truth):
    state = state_of(quietly(cs.CrowdModel().fit, votes, method="cavi"))
    counted = state.remedied.counted
    known = state.problem.votes.items.get_indexer(known_truth.index)
    truth = state.problem.votes.classes.get_indexer(known_truth)
    shared = shared_error(state.fitted, state.apparent, state.means)
    measured = {"order_of": Mock(return_value=wariness.order_of(counted))}
    rows = {}
    for values in itertools.product(*GRID.values()):
        with patch.multiple(wariness, **measured, **dict(zip(GRID, values, strict=True))):
            rule = wariness.Wariness.of(counted, state.apparent, shared)
        p = rule.apply(counted, state.apparent).probabilities[known]
        loss = -np.log(p[np.arange(len(p)), truth]).mean()
        rows[values] = (p.argmax(axis=1) == truth).mean(), loss
    return pd.DataFrame(rows, ["accuracy", "log loss"]).T


def cost(table):
    """A point of accuracy is worth 0.04 of log loss."""
    return table["log loss"] - 4 * table["accuracy"]


def thinned(data):
    return data.votes.sample(frac=1, random_state=0).groupby("item").head(3)


if __name__ == "__main__":
    sets = public_sets()
    whole = {name: scores(data.votes, data.truth) for name, data in sets.items()}
    thin = {name: scores(thinned(data), data.truth) for name, data in sets.items()}
    crowds = [cs.simulate.crowd(seed=seed) for seed in range(1000, 1030)]
    simulated = sum(cost(scores(crowd.votes, crowd.truth)) for crowd in crowds) / len(crowds)
    rows = {}
    for name, own in whole.items():
        others = [
            cost(tables[other]) for tables in (whole, thin) for other in sets if other != name
        ]
        best = (4 * sum(others) / len(others) + simulated).idxmin()
        rows[name] = dict(zip(GRID, best, strict=True)) | dict(own.loc[best])
    table = pd.DataFrame(rows).T
    table.loc["mean of the crowds"] = table.loc[list(cs.datasets.TRUTH_INFERENCE)].mean()
    table.loc["mean of all"] = table.loc[list(sets)].mean()
    show("The constants that do best on the other 17 sets", table)
