"""Learn the recalibration's prior from 44 real sets, and score each family without it.

    python benchmarks/truth_prior.py          # The scores, with each family left out.
    python benchmarks/truth_prior.py write    # Learn from all, and write the package's prior.json.

Real crowds never fit the model, so they alone would teach the prior never to trust it. Simulated
crowds therefore count as one more family, and simulated diagnostic tests as another. Each real set
takes part whole, and thinned to three votes per item. A family of m sets counts as the root of m.
"""

import json
import sys
from collections import Counter
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import diagnostic_tests
import numpy as np
import pandas as pd
import sweep
from common import majority_accuracy, quietly, show
from corpus import corpus, family, studies
from scipy.optimize import minimize
from scipy.special import log_softmax

import crowdstan as cs
from crowdstan._labels.decisions import verdict
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.recalibration import calibration, prior
from crowdstan._labels.recalibration.misfit import Misfit
from crowdstan._labels.recalibration.prior import Prior, prior_mean
from crowdstan._labels.recalibration.terms import Evidence

MOST_ITEMS = 1000
SIMULATED = 30  # Crowds of each of the two simulators, and diagnostic studies in all.
START = Prior(20, 2, 1, 4, 0.1, excess=None)
HOLDS = 0.85  # The share of real crowds whose errors the verdict's range is to hold.


class Crowd(NamedTuple):
    family: str
    evidence: Evidence
    misfit: Misfit
    truth: np.ndarray

    def logs(self, candidate):
        terms = self.evidence.terms(candidate.bound, candidate.discount)
        return log_softmax(
            np.tensordot(prior_mean(candidate.pool_weight(self.misfit)), terms, 1), axis=1
        )

    def loss(self, candidate):
        return -self.logs(candidate)[np.arange(len(self.truth)), self.truth].mean()

    def excess(self, candidate):
        logs = self.logs(candidate)
        wrong = np.mean(logs.argmax(axis=1) != self.truth)
        expected = 1 - np.exp(logs.max(axis=1)).mean()
        return np.arcsin(wrong**0.5) - np.arcsin(expected**0.5)


def measured(name, votes, truth, groups=None):
    state = state_of(quietly(cs.CrowdModel().fit, votes, groups=groups, method="cavi", seed=1))
    truth = truth.sample(min(len(truth), MOST_ITEMS), random_state=0)
    rows = state.problem.votes.items.get_indexer(truth.index)
    classes = state.problem.votes.classes.get_indexer(truth)
    known = (rows >= 0) & (classes >= 0)
    evidence = state.calibration.evidence(state.adjusted, state.means).only(rows[known])
    return Crowd(name, evidence, state.calibration.misfit, classes[known])


@cache
def crowds():
    found = []
    for name, data in (corpus() | studies()).items():
        thinned = data.votes.sample(frac=1, random_state=0).groupby("item").head(3)
        found += [measured(family(name), votes, data.truth) for votes in (data.votes, thinned)]
    for seed in range(1000, 1000 + SIMULATED):
        simulated = cs.simulate.crowd(seed=seed)
        found.append(measured("simulated crowds", simulated.votes, simulated.truth))
        votes, _, truth, _ = sweep.crowd(seed)
        found.append(measured("simulated crowds", votes, truth))
        design = diagnostic_tests.DESIGNS[seed % len(diagnostic_tests.DESIGNS)]
        found.append(measured("simulated tests", *design(seed)))
    return found


def learned(given):
    """The constants with the least log loss."""
    sizes = Counter(crowd.family for crowd in given)
    weights = np.array([sizes[crowd.family] ** -0.5 for crowd in given])
    weights /= weights.sum()

    def candidate(logs):
        return Prior(*np.exp(logs), excess=None)

    def loss(logs):
        return weights @ [crowd.loss(candidate(logs)) for crowd in given]

    best = candidate(minimize(loss, np.log(START[:-1]), method="L-BFGS-B", tol=1e-8).x)
    excess = [crowd.excess(best) for crowd in given if not crowd.family.startswith("simulated")]
    return best._replace(excess=np.quantile(excess, HOLDS))


@cache
def without(name):
    return learned([crowd for crowd in crowds() if crowd.family != name])


@contextmanager
def using(candidate):
    with (
        patch.object(calibration, "shipped_prior", return_value=candidate),
        patch.object(verdict, "shipped_prior", return_value=candidate),
    ):
        yield


def left_out(name, data):
    """The set's scores without gold, under a prior that never saw its family."""
    with using(without(family(name))):
        fit = quietly(cs.CrowdModel().fit, data.votes, method="cavi", seed=1)
        found = fit.verdict
    scores = fit.evaluate(data.truth)
    return {
        "accuracy": scores.accuracy,
        "log loss": scores.log_loss,
        "over majority": scores.accuracy - majority_accuracy(data.votes, data.truth),
        "trust": state_of(fit).calibration.pool_weight,
        "range holds": float(found.error_low <= 1 - scores.accuracy <= found.error_high),
        "range width": found.error_high - found.error_low,
    }


def write():
    numbers = {name: np.round(x, 3).tolist() for name, x in learned(crowds())._asdict().items()}
    prior.FILE.write_text(json.dumps(numbers, indent=2) + "\n")
    print(numbers)


def simulated(design):
    scores = []
    for seed in range(20):
        votes, truth, groups = design(seed)
        found = quietly(cs.CrowdModel().fit, votes, groups=groups, method="cavi").evaluate(truth)
        scores.append({"accuracy": found.accuracy, "log loss": found.log_loss})
    return pd.DataFrame(scores).mean()


def main():
    sets = corpus() | studies()
    table = pd.DataFrame({name: left_out(name, data) for name, data in sets.items()}).T
    show("Without gold, each family left out of its prior", table)
    parts = {"37 sets": corpus(), "ten crowds": cs.datasets.TRUTH_INFERENCE, "studies": studies()}
    show("Means", {part: table.loc[list(names)].mean() for part, names in parts.items()})
    show("Fresh simulations", {d.__name__: simulated(d) for d in diagnostic_tests.DESIGNS})


if __name__ == "__main__":
    write() if sys.argv[1:] == ["write"] else main()
