"""A simulated crowd of scorers, each on a scale of their own, and of people who name a class."""

import numpy as np
import pandas as pd
from scipy.special import expit

HABITS = {
    "fair": (0, 1),
    "bold": (0, 3),
    "kind": (1.5, 1),
}  # A shift and a stretch of the log-odds.


def scores_of(truth, rng, habits=HABITS, signal=1.2):
    parts = []
    for name, (shift, stretch) in habits.items():
        seen = signal * (truth - 0.5) + rng.normal(size=len(truth))
        parts.append(pd.DataFrame({"labeler": name, "score": expit(shift + stretch * seen)}))
    return pd.concat(parts).rename_axis("item").reset_index()


def labels_of(truth, rng, labelers=3, accuracy=0.72):
    wrong = rng.random((len(truth), labelers)) > accuracy
    wide = pd.DataFrame(truth.to_numpy()[:, None] ^ wrong).add_prefix("person-")
    return wide.rename_axis(index="item", columns="labeler").stack().rename("label").reset_index()


def scored_crowd(items=600, seed=0):
    """The scores, the people's labels, and the truth."""
    rng = np.random.default_rng(seed)
    truth = pd.Series((rng.random(items) < 0.45).astype(int))
    return scores_of(truth, rng), labels_of(truth, rng), truth


def scores_by_class(items=300, classes=("cat", "dog", "fox"), seed=0):
    """Three scorers, who score every class of every item."""
    rng = np.random.default_rng(seed)
    truth = pd.Series(rng.choice(classes, items))
    parts = [scores_of((truth == c) * 1, rng, signal=1.5).assign(question=c) for c in classes]
    return pd.concat(parts, ignore_index=True), truth
