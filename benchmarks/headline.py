"""The default call on 37 real sets, beside majority vote and crowd-kit, with and without gold.

Each set is fitted under a prior that never saw its family. Gold is 200 random items, where a set
has over 340 truths. A win or a loss is a gap in accuracy of over half a point.
"""

import warnings

import numpy as np
import pandas as pd
from accuracy import scored
from common import crowd_kit, majority_accuracy, show
from corpus import corpus, family
from truth_prior import using, without

import crowdstan as cs

GOLD = 200
GAP = 0.005


def row(name, data, gold):
    truth = data.truth if gold is None else data.truth.drop(gold.index)
    with using(without(family(name))):
        fit = cs.CrowdModel().fit(data.votes, audit=gold, seed=1, progress=False)
    found = {"majority": majority_accuracy(data.votes, truth)}
    peer = crowd_kit()(data.votes, gold)
    for who, probabilities in (("crowd-kit", peer), ("crowdstan", fit.probabilities)):
        found[who], found[f"{who} loss"] = scored(probabilities, truth)
    return found


def summary(table):
    gaps = table[["majority", "crowd-kit"]].rsub(table["crowdstan"], axis=0)
    signs = np.sign(gaps.where(gaps.abs() > GAP, 0))
    counts = {
        word: (signs == sign).sum() for word, sign in (("wins", 1), ("draws", 0), ("losses", -1))
    }
    return pd.DataFrame({"mean": table.mean(), "median lead": gaps.median(), **counts})


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    large = {name: data for name, data in corpus().items() if len(data.truth) > 340}
    tables = {
        "With gold": {n: row(n, d, d.truth.sample(GOLD, random_state=0)) for n, d in large.items()},
        "Without gold": {name: row(name, data, None) for name, data in corpus().items()},
    }
    tables["Without gold, on the sets that had it"] = {n: tables["Without gold"][n] for n in large}
    for title, rows in tables.items():
        show(title, table := pd.DataFrame(rows).T)
        show(f"{len(table)} sets", summary(table))
