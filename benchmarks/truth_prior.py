"""Learn the truth stage's prior from the 37 real sets, and score each family without it.

    python benchmarks/truth_prior.py          # The scores, with each family left out.
    python benchmarks/truth_prior.py write    # Learn from all, and write the package's prior.json.

Real crowds never fit the model, so they alone would teach the prior never to trust it. Simulated
crowds therefore count as one more family. Each real set takes part whole, and thinned to three
votes per item. A family of m sets counts as the square root of m.
"""

import json
import sys
from collections import Counter
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import sweep
from common import majority_accuracy, quietly, show
from corpus import corpus, family
from scipy.optimize import minimize
from scipy.special import log_softmax

import crowdstan as cs
from crowdstan._calibration import calibration, prior
from crowdstan._calibration.prior import Prior
from crowdstan._calibration.signs import Signs
from crowdstan._calibration.terms import Evidence
from crowdstan._decisions import verdict
from crowdstan._results.state import state_of

MOST_ITEMS = 1000
SIMULATED = 30  # Crowds of each of the two simulators.
START = Prior(10, 1, 1, 0.5, 0.5, 6, 0.1, spread=None, excess=None)
HOLDS = 0.85  # The share of real crowds whose errors the verdict's range is to hold.
SPREAD_STEPS = 30


class Crowd(NamedTuple):
    family: str
    evidence: Evidence
    signs: Signs
    truth: np.ndarray

    def terms(self, candidate):
        return self.evidence.terms(candidate.bound, candidate.discount)

    def mean(self, candidate):
        return candidate.mean(candidate.trust(self.signs))

    def logs(self, candidate):
        return log_softmax(np.tensordot(self.mean(candidate), self.terms(candidate), 1), axis=1)

    def loss(self, candidate):
        return -self.logs(candidate)[np.arange(len(self.truth)), self.truth].mean()

    def excess(self, candidate):
        logs = self.logs(candidate)
        wrong = np.mean(logs.argmax(axis=1) != self.truth)
        expected = 1 - np.exp(logs.max(axis=1)).mean()
        return np.arcsin(wrong**0.5) - np.arcsin(expected**0.5)


def measured(name, votes, truth):
    state = state_of(quietly(cs.CrowdModel().fit, votes, method="cavi", seed=1))
    truth = truth.sample(min(len(truth), MOST_ITEMS), random_state=0)
    rows = state.problem.votes.items.get_indexer(truth.index)
    classes = state.problem.votes.classes.get_indexer(truth)
    known = (rows >= 0) & (classes >= 0)
    whole = state.calibration.evidence(state.remedied.counted, state.log_likelihood)
    by_item = {n: getattr(whole, n)[rows[known]] for n in ("shares", "log_likelihood", "votes")}
    return Crowd(name, whole._replace(**by_item), state.calibration.signs, classes[known])


@cache
def crowds():
    found = []
    for name, data in corpus().items():
        thinned = data.votes.sample(frac=1, random_state=0).groupby("item").head(3)
        found += [measured(family(name), votes, data.truth) for votes in (data.votes, thinned)]
    for seed in range(1000, 1000 + SIMULATED):
        simulated = cs.simulate.crowd(seed=seed)
        found.append(measured("simulated", simulated.votes, simulated.truth))
        votes, _, truth, _ = sweep.crowd(seed)
        found.append(measured("simulated", votes, truth))
    return found


def learned(given):
    """The mean has the least log loss. The spread is that of each crowd's own coefficients."""
    sizes = Counter(crowd.family for crowd in given)
    weights = np.array([sizes[crowd.family] ** -0.5 for crowd in given])
    weights /= weights.sum()

    def candidate(logs):
        return Prior(*np.exp(logs), spread=None, excess=None)

    def loss(logs):
        return weights @ [crowd.loss(candidate(logs)) for crowd in given]

    best = candidate(minimize(loss, np.log(START[:-2]), method="L-BFGS-B", tol=1e-6).x)
    excess = [crowd.excess(best) for crowd in given if crowd.family != "simulated"]
    return best._replace(spread=spread(best, given, weights), excess=np.quantile(excess, HOLDS))


def spread(best, given, weights):
    """By EM, with a normal approximation of each crowd's posterior."""
    size = 3
    covariance = np.eye(size) / 4
    changes = np.zeros((len(given), size))
    for _ in range(SPREAD_STEPS):
        precision = np.linalg.inv(covariance)
        covariance = np.zeros((size, size))
        for crowd, change, weight in zip(given, changes, weights, strict=True):
            terms = crowd.terms(best)[:size]
            scores = np.tensordot(crowd.mean(best)[:size] + change, terms, 1)
            chances = np.exp(log_softmax(scores, axis=1))
            terms = terms - (terms * chances).sum(axis=2, keepdims=True)
            slope = terms[:, np.arange(len(chances)), crowd.truth].sum(axis=1) - precision @ change
            own = np.linalg.inv(np.einsum("aik,bik,ik->ab", terms, terms, chances) + precision)
            step = own @ slope
            change += step / max(1, 2 * np.abs(step).max())
            covariance += weight * (np.outer(change, change) + own)
    return (covariance + covariance.T) / 2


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
        "trust": state_of(fit).calibration.trust,
        "range holds": float(found.error_low <= 1 - scores.accuracy <= found.error_high),
        "range width": found.error_high - found.error_low,
    }


def write():
    numbers = {name: np.round(x, 3).tolist() for name, x in learned(crowds())._asdict().items()}
    prior.FILE.write_text(json.dumps(numbers, indent=2) + "\n")
    print(numbers)


def main():
    table = pd.DataFrame({name: left_out(name, data) for name, data in corpus().items()}).T
    show("Without gold, each family left out of its prior", table)
    ten = table.loc[list(cs.datasets.TRUTH_INFERENCE)]
    show("Means", {"37 sets": table.mean(), "ten crowds": ten.mean()})


if __name__ == "__main__":
    write() if sys.argv[1:] == ["write"] else main()
