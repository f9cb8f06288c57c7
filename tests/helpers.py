"""What several test modules use."""

import time

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._inference.engines.registry import engines_for
from crowdstan._labels.fitting.posing import read_task
from crowdstan._labels.models.base import spec_of

MODELS = {
    "yes-no": (cs.YesNoModel, "yes-no"),
    "dawid-skene": (cs.DawidSkeneModel, "full"),
    "crowd, yes-no": (cs.CrowdModel, "yes-no"),
    "crowd, full": (cs.CrowdModel, "full"),
}
every_model = pytest.mark.parametrize(("model", "kind"), MODELS.values(), ids=MODELS)
short_chains = pytest.mark.filterwarnings("ignore::crowdstan.ConvergenceWarning")


def task_of(model, votes, gold=None, **more):
    return read_task(spec_of(model), votes, gold, **more)


def methods_of(model, votes):
    return list(engines_for(task_of(model, votes)))


def full_votes(rows):
    return pd.DataFrame(rows, columns=["item", "labeler", "label"])


def accurate_crowd(z, rng, labelers=8, accuracy=0.9):
    rows = np.ndindex(len(z), labelers)
    return full_votes(
        [(i, j, z[i] if rng.random() < accuracy else rng.integers(3)) for i, j in rows]
    )


def as_kind(votes, kind, classes=None):
    """Full votes as they are, or as a yes/no answer for every class."""
    if kind == "full":
        return votes
    classes = list(votes["label"].unique()) if classes is None else classes
    asked = votes.merge(pd.DataFrame({"question": classes}), how="cross")
    answer = [label == q for label, q in zip(asked["label"], asked["question"], strict=True)]
    return asked.drop(columns="label").assign(answer=answer)


def rows_of(votes):
    return [tuple(row) for row in votes.to_frame().itertuples(index=False)]


def vote_probability(vote, true_class, theta=None, confusion=None):
    """Straight from the model's definition, for numbered labelers and classes."""
    if pd.isna(getattr(vote, "question", None)):
        return confusion[vote.labeler, true_class, vote.label]
    yes = theta[vote.labeler, true_class, vote.question]
    return yes if vote.answer else 1 - yes


def mean_of(fit, name):
    return fit.posterior[name].mean(["chain", "draw"]).to_numpy()


def sd_of(fit, name):
    return fit.posterior[name].std(["chain", "draw"]).to_numpy()


def covered(fit, parameters):
    """Whether each true value lies in its 90% interval."""
    hits = []
    for name, true in parameters.items():
        low, high = fit.posterior[name].quantile([0.05, 0.95], ["chain", "draw"]).to_numpy()
        hits.append(((low <= true) & (true <= high)).ravel())
    return np.concatenate(hits)


def majority_accuracy(votes, truth):
    """On the items with votes. A tie earns its share."""
    counts = pd.crosstab(votes["item"], votes["label"])
    winners = counts.eq(counts.max(axis=1), axis=0)
    credit = winners.div(winners.sum(axis=1), axis=0).stack()
    return credit.reindex(list(truth[truth.index.isin(counts.index)].items()), fill_value=0).mean()


def check_same_posterior(one, other):
    for name in set(one.posterior) & set(other.posterior):
        assert (
            np.abs((mean_of(one, name) - mean_of(other, name)) / sd_of(one, name)).max() < 0.35
        ), name
        scale = np.log if name == "concentration" else np.positive  # Its own tail is heavy.
        first, second = (scale(f.posterior[name]).std(["chain", "draw"]) for f in (one, other))
        assert np.median(second / first) == pytest.approx(1, abs=0.2), name


def eventually(look, seconds=180):
    """The first result that is true, or else the last."""
    end = time.monotonic() + seconds
    while not (found := look()) and time.monotonic() < end:
        time.sleep(0.1)
    return found
