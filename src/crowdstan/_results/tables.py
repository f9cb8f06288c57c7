"""The tables of labels and of labelers."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from crowdstan._core.problem import Problem
from crowdstan._core.questions import QuestionKind
from crowdstan._results.posterior import Moments, Posterior
from crowdstan._types import Array
from crowdstan._votes.votes import Votes

INTERVAL = (0.05, 0.95)
_Z = 1.645  # The same interval, for a normal.
# Youden's J runs from 0, for answers that ignore the item, to 1. These mark the lowest part.
_USELESS, _BARELY_USEFUL = 0.15, 0.3
_VOTES_TO_JUDGE = 10  # With fewer, the prior would decide the flag.


def labels_table(votes: Votes, probabilities: Array, gold: Array) -> pd.DataFrame:
    """A tie goes to the first class."""
    best = probabilities.argmax(axis=1)
    return pd.DataFrame(
        {
            "label": votes.classes[best],
            "confidence": probabilities[np.arange(len(best)), best],
            "votes": np.bincount(votes.codes.item, minlength=len(votes.items)),
            "is_gold": gold >= 0,
        },
        index=votes.items.rename("item"),
    )


def labelers_table(problem: Problem, posterior: Posterior) -> pd.DataFrame:
    """Labelers are judged by an item's apparent class: look-alikes are nobody's fault."""
    size, prevalence = problem.n_classes, posterior.joint().sum(axis=0)
    counts = {
        kind: np.bincount(
            problem.votes.codes.labeler[problem.is_kind(kind)], minlength=problem.n_labelers
        )
        for kind in problem.kinds
    }
    votes = np.sum(list(counts.values()), axis=0)

    accuracy, informedness = np.zeros((2, 2, problem.n_labelers))
    recall = np.zeros((problem.n_labelers, size))
    for kind, count in counts.items():
        share = np.where(votes > 0, count / np.maximum(votes, 1), 1 / len(counts))
        right = kind.right(size)[:, 0]
        # The two kinds' errors are added as sds, since skill ties them together.
        for total, weights in (
            (accuracy, right * prevalence / right.shape[1]),
            (informedness, _informedness_weights(kind, prevalence)),
        ):
            mean, variance = posterior.weighted_sum(kind, weights)
            total += share * np.stack([mean, np.sqrt(variance)])
        matrices = kind.to_matrices(posterior.cells(kind).mean)
        recall += share[:, None] * np.einsum("jkk->jk", matrices)

    low, high = beta_interval(Moments(accuracy[0], accuracy[1] ** 2))
    typical, best_case = informedness[0], informedness[0] + _Z * informedness[1]
    contrary = (best_case < 0) & (typical < -_BARELY_USEFUL / (size - 1))
    uninformative = (votes >= _VOTES_TO_JUDGE) & (typical < _USELESS) & (best_case < _BARELY_USEFUL)
    return pd.DataFrame(
        {
            "votes": votes,
            "accuracy": accuracy[0],
            "accuracy_low": low,
            "accuracy_high": high,
            "weakest_class": problem.votes.classes[recall.argmin(axis=1)],
            "flag": np.select([contrary, uninformative], ["contrary", "uninformative"], ""),
        },
        index=problem.votes.labelers.rename("labeler"),
    )


def beta_interval(moments: Moments) -> tuple[Array, Array]:
    """The 90% interval of the Beta distribution with these moments."""
    mean = np.clip(moments.mean, 1e-9, 1 - 1e-9)
    weight = np.clip(mean * (1 - mean) / np.maximum(moments.variance, 1e-18) - 1, 0.01, 1e9)
    low, high = (betaincinv(mean * weight, (1 - mean) * weight, level) for level in INTERVAL)
    return low, high


def binomial_interval(successes: Array, trials: Array) -> tuple[Array, Array]:
    """Jeffreys' 90% interval for a share, stretched to hold the share itself."""
    low, high = (betaincinv(successes + 0.5, trials - successes + 0.5, q) for q in INTERVAL)
    return np.minimum(low, successes / trials), np.maximum(high, successes / trials)


def _informedness_weights(kind: QuestionKind, prevalence: Array) -> Array:
    """Youden's J, averaged over classes: P(names k | is k) - P(names k | is not k).

    Unlike accuracy, it is 0 for anyone whose answers ignore the item.
    """
    matrix = -np.outer(prevalence, prevalence / np.maximum(1 - prevalence, 1e-12))
    np.fill_diagonal(matrix, prevalence)
    return kind.naming_weights(matrix)
