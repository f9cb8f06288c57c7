"""What each mechanism of the default earns: the change in the scores when it alone is taken out.

The groups are the 37 real sets without gold, and those with over 340 truths with an audit of 200.
"Cascades" are the sets of judges, where only the gold items keep more than two judges. "Ratings"
are fitted with their order. "Awkward" are the made-up panels in the tests.
"""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import show
from corpus import corpus

import crowdstan as cs
from crowdstan._labels.dependence import deciding, dependence
from crowdstan._labels.dependence.adjustments import Adjustments
from crowdstan._labels.recalibration import calibration, gold_rows, misfit, reader, regression
from crowdstan._labels.recalibration.prior import shipped_prior
from crowdstan._labels.recalibration.reader import Reader

CROWDS = Path(__file__).parents[1] / "tests/fixtures/crowds"
RATINGS = ("movie_reviews", "cebab_stars", "summeval_relevance", "llmjudge", "web")
GOLD = 200


def cases():
    """The group, the votes, the gold and the truth of each fit."""
    for name, data in corpus().items():
        votes = cs.read_votes(data.votes)
        yield "no gold", votes, None, data.truth
        if name in RATINGS:
            yield "ratings", votes, None, data.truth
        if len(data.truth) <= 340:
            continue
        gold = data.truth.sample(GOLD, random_state=0)
        yield "gold", votes, gold, data.truth
        if name in cs.datasets.JUDGES:
            cheap = data.votes["labeler"].isin(data.votes["labeler"].unique()[:2])
            yield (
                "cascades",
                data.votes[cheap | data.votes["item"].isin(gold.index)],
                gold,
                data.truth,
            )
    for truth in sorted(CROWDS.glob("*_truth.csv")):
        name = truth.name.removesuffix("_truth.csv")
        gold = CROWDS / f"{name}_gold.csv"
        yield "awkward", CROWDS / f"{name}.csv", gold if gold.exists() else None, truth
    sp = corpus()["SP"]
    yield "awkward", cs.read_votes(sp.votes, classes=[0, 1, "never voted"]), None, sp.truth


def returning(owner, name, value):
    return partial(patch.object, owner, name, value)


def with_prior(**changes):
    return returning(calibration, "shipped_prior", lambda: shipped_prior()._replace(**changes))


def with_reader(**changes):
    whole = Reader.of
    return returning(Reader, "of", lambda *given: replace(whole(*given), **changes))


def nobody(problem, *_, **__):
    return np.full(problem.n_labelers, -1)


WITHOUT = {
    "nothing": nullcontext,
    "repeats": returning(
        deciding, "repeat_correlation", lambda _, p, __: Adjustments.none(p).repeats
    ),
    "near-duplicates": returning(dependence, "near_duplicates", nobody),
    "silence of rules": returning(deciding, "rule_classes", nobody),
    "thinned gold": returning(
        gold_rows, "excess_votes", lambda p: np.zeros(len(p.votes), dtype=bool)
    ),
    "mean rating": with_reader(mean_rating=None),
    "relevance": returning(reader, "relevance", lambda read, _: np.ones(read.n_labelers)),
    "classes without votes": with_reader(unvoted=np.zeros(1, dtype=bool)),
    "shared error": with_prior(shared_error=0),
    "replication": with_prior(replication=1e-9),
    "disagreement": with_prior(disagreement=np.inf),
    "inertia ratio": returning(misfit, "inertia_ratio", lambda _: 1.0),
    "gold's effects": returning(regression, "PRIOR_SCALES", np.zeros(1)),
}


def scores(group, votes, gold, truth):
    fit = cs.CrowdModel(ordered=group == "ratings").fit(votes, audit=gold, method="cavi", seed=1)
    found = fit.evaluate(truth)
    row = {"group": group, "accuracy": found.accuracy, "log loss": found.log_loss}
    if group == "gold":
        row["error of labelers' accuracies"] = labelers_error(fit, truth)
        row["error of the verdict"] = abs(
            (fit.verdict.error_low + fit.verdict.error_high) / 2 - (1 - found.accuracy)
        )
    return row


def labelers_error(fit, truth):
    votes = fit.votes.to_frame()
    votes = votes[votes["item"].isin(truth.index)]
    right = (votes["label"] == truth[votes["item"]].to_numpy()).groupby(votes["labeler"])
    gaps = fit.labelers["accuracy"][right.size().index] - right.mean()
    return np.average(gaps.abs(), weights=right.size())


def main():
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    given = list(cases())
    rows = {}
    for name, taken_out in WITHOUT.items():
        with taken_out():
            table = pd.DataFrame([scores(*case) for case in given])
        rows[name] = table.groupby("group").mean().stack().dropna()
    table = pd.DataFrame(rows)
    changes = table.sub(table["nothing"], axis=0).assign(nothing=table["nothing"])
    for group, own in changes.groupby(level=0):
        show(f"{group}: the default's scores, and their change without", own.droplevel(0).T, 4)


if __name__ == "__main__":
    main()
