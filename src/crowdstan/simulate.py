"""Simulated crowds, whose truth is known."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.parts.look_alikes import look_alike_prior
from crowdstan._labels.annotation.parts.pooled_prior import (
    TYPICAL_LOG_CONCENTRATION,
    PooledPrior,
    typical_crowd,
)
from crowdstan._ranking.likelihood import Outcomes
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.pairs.pairs import OUTCOMES
from crowdstan._support.errors import InputError, check_choice, check_count, check_positive
from crowdstan._support.types import Array, Seed
from crowdstan.datasets import Dataset

__all__ = ["Simulation", "crowd", "pairs", "paper_crowd", "preferences"]


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Dataset):
    """A :class:`~crowdstan.datasets.Dataset` with its true ``parameters``.

    They have the names and axes of the posterior's. Items, labelers and classes are numbered
    from 0.
    """

    parameters: dict[str, Array] = field(default_factory=dict)


def paper_crowd(
    items: int = 250,
    labelers: int = 6,
    classes: int = 4,
    *,
    gold: int = 40,
    kind: str = "yes-no",
    questions: int | tuple[int, int] | None = None,
    seed: Seed = None,
) -> Simulation:
    """The crowd of the yes/no paper's section 6.1, in which everybody sees every item.

    Credibilities are Beta(0.5, 0.5). Each labeler is expert in one to half of the classes,
    and is right about those with a probability from Beta(20, 1). A full vote follows the
    row of credibilities, normalised. Such a crowd can't be read without gold.

    Parameters
    ----------
    items, labelers, classes : int
    gold : int
        How many of the items are gold.
    kind : {"yes-no", "full", "both"}
    questions : int or (int, int), optional
        Yes/no questions per item and labeler, or their range. By default 1 to ``classes``.
    seed : int, optional
    """
    _check_sizes(items, labelers, classes, gold, kind)
    rng = np.random.default_rng(seed)
    theta = rng.beta(0.5, 0.5, (labelers, classes, classes))
    for matrix in theta:
        for k in rng.choice(classes, rng.integers(1, classes // 2 + 1), replace=False):
            right = rng.beta(20, 1, classes)
            matrix[k] = np.where(np.arange(classes) == k, right, 1 - right)
    parameters = {
        "pi": np.full(classes, 1 / classes),
        "theta": theta,
        "confusion": theta / theta.sum(axis=2, keepdims=True),
    }
    seen_by = np.tile(np.arange(labelers), (items, 1))
    return _vote(parameters, seen_by, gold, kind, questions, rng)


def crowd(
    items: int = 500,
    labelers: int = 20,
    classes: int = 4,
    *,
    gold: int = 0,
    kind: str = "full",
    labelers_per_item: int = 5,
    questions: int | tuple[int, int] | None = None,
    look_alikes: bool = False,
    seed: Seed = None,
) -> Simulation:
    """A crowd drawn from :class:`CrowdModel`'s prior for labelers: of mixed skill, mostly right.

    Prevalence is Dirichlet(5). With ``look_alikes``, some items pass for another class with
    everybody. The other arguments are those of :func:`paper_crowd`.
    """
    _check_sizes(items, labelers, classes, gold, kind)
    check_count("labelers_per_item", labelers_per_item)
    rng = np.random.default_rng(seed)
    skill = rng.normal(size=labelers)

    def answers(kind: VoteKind) -> Array:
        # Drawn with the axes reversed, which keeps the crowd that each seed gives.
        crowd = rng.normal(typical_crowd(kind, classes)[:, 0].T).T[:, None]
        pool = PooledPrior({kind: crowd}, {kind: rng.normal(TYPICAL_LOG_CONCENTRATION)}, skill)
        weights = rng.standard_gamma(pool.priors[kind].transpose(1, 3, 2, 0)) + 1e-300
        return kind.to_variable(dirichlet.mean(weights.transpose(3, 0, 2, 1)))

    parameters = {"pi": rng.dirichlet(np.full(classes, 5))}
    parameters |= {kind.variable: answers(kind) for kind in (YES_NO_KIND, FULL_KIND)}
    if look_alikes:
        parameters["look_alike"] = np.array(list(map(rng.dirichlet, look_alike_prior(classes))))
    seen_by = _distinct(items, labelers, min(labelers_per_item, labelers), rng)
    return _vote(parameters, seen_by, gold, kind, questions, rng)


def preferences(
    items: int = 2000,
    labelers: int = 30,
    *,
    features: int = 4,
    preferences: int = 2,
    share_labelled: float = 0.1,
    seed: Seed = None,
) -> Simulation:
    """The synthetic study of the BBMC slides, with labels -1 and +1.

    Features and preferences are standard normal, and each labeler holds each preference with
    probability one half. There is no true class, so ``gold`` and ``truth`` are empty.
    """
    sizes = {"items": items, "labelers": labelers, "features": features, "preferences": preferences}
    for name, size in sizes.items():
        check_count(name, size)
    check_positive("share_labelled", share_labelled)
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(items, features))
    z = rng.integers(2, size=(labelers, preferences))
    gamma = rng.normal(size=(preferences, features))
    beta = z @ gamma
    item, labeler = np.nonzero(rng.random((items, labelers)) < share_labelled)
    positive = rng.random(len(item)) < ndtr((x[item] * beta[labeler]).sum(axis=1))
    nothing = pd.Series([], dtype=int, name="label")
    return Simulation(
        pd.DataFrame({"item": item, "labeler": labeler, "label": np.where(positive, 1, -1)}),
        nothing,
        nothing,
        features=pd.DataFrame(x, columns=[f"x{d + 1}" for d in range(features)]).rename_axis(
            "item"
        ),
        parameters={"beta": beta, "z": z, "gamma": gamma},
    )


def pairs(
    items: int = 3000,
    systems: int = 8,
    labelers: int = 3,
    *,
    gold: int = 300,
    bias: float = 0.2,
    correlation: float = 0.5,
    seed: Seed = None,
) -> Simulation:
    """Pairwise votes by judges who share a bias toward each system, and people's votes.

    Every judge votes on every comparison, with the sides in random order. ``gold`` and ``truth``
    hold the people's winners by name, and ``parameters["score"]`` is the people's scores.

    Parameters
    ----------
    items, systems, labelers : int
    gold : int
        How many of the comparisons have a person's vote as gold.
    bias : float
        The sd of the gap between the judges' and the people's score for a system.
    correlation : float
        Of the noise behind any two votes on one comparison, or behind a vote and its gold.
    seed : int, optional
    """
    check_count("systems", systems, 2)
    check_count("labelers", labelers)
    check_count("gold", gold, 0)
    check_count("items, which include the gold ones,", items, max(gold, 1))
    if not 0 <= correlation <= 1 or not bias >= 0:
        raise InputError("correlation must lie between 0 and 1, and bias must not be negative.")
    rng = np.random.default_rng(seed)
    score = rng.normal(0, 0.8, systems)
    judged = score + rng.normal(0, bias, systems)
    discrimination = rng.normal(1, 0.25, labelers)
    discrimination /= discrimination.mean()
    position_bias = rng.normal(0, 0.5, labelers)
    tie_rate = rng.uniform(0.05, 0.3, labelers)
    first = rng.integers(systems, size=items)
    second = (first + rng.integers(1, systems, items)) % systems
    shared = np.sqrt(correlation) * rng.normal(size=items)

    def outcomes(lead: Array, tie: Array, common: Array) -> Array:
        chance = ndtr(common + np.sqrt(1 - correlation) * rng.normal(size=len(lead)))
        below = np.exp(Outcomes.of(lead, logit(tie)).log_chances).cumsum(axis=0)
        return np.asarray((chance > below[:2]).sum(axis=0))

    item, labeler = np.divmod(np.arange(items * labelers), labelers)
    swapped = rng.random(len(item)) < 0.5
    left = np.where(swapped, second[item], first[item])
    right = np.where(swapped, first[item], second[item])
    lead = discrimination[labeler] * (judged[left] - judged[right]) + position_bias[labeler]
    outcome = outcomes(lead, tie_rate[labeler], np.where(swapped, -1, 1) * shared[item])
    columns = {"item": item, "labeler": labeler, "left": left, "right": right}
    votes = pd.DataFrame(columns | {"winner": np.array(OUTCOMES)[outcome]})

    gold_outcome = outcomes(score[first] - score[second], np.full(items, 0.2), shared)
    names = np.choose(gold_outcome, [first.astype(object), np.full(items, "tie", object), second])
    winners = pd.Series(names, name="winner").rename_axis("item")
    parameters = {"score": score - score.mean(), "judged": judged - judged.mean()}
    parameters |= {"discrimination": discrimination, "position_bias": position_bias}
    parameters["tie_rate"] = tie_rate
    return Simulation(votes, winners[:gold], winners[gold:], parameters=parameters)


def _check_sizes(items: int, labelers: int, classes: int, gold: int, kind: str) -> None:
    check_choice("kind", kind, ("yes-no", "full", "both"))
    check_count("labelers", labelers)
    check_count("classes", classes, 2)
    check_count("gold", gold, 0)
    check_count("items, which include the gold ones,", items, max(gold, 1))


def _vote(
    parameters: dict[str, Array],
    seen_by: Array,
    gold: int,
    kind: str,
    questions: int | tuple[int, int] | None,
    rng: np.random.Generator,
) -> Simulation:
    items = len(seen_by)
    classes = len(parameters["pi"])
    true = apparent = rng.choice(classes, items, p=parameters["pi"])
    if "look_alike" in parameters:
        apparent = _choose(parameters["look_alike"], (true,), rng)
    item = np.repeat(np.arange(items), seen_by.shape[1])
    labeler = seen_by.ravel()

    tables = []
    if kind != "full":
        least, most = np.broadcast_to((1, classes) if questions is None else questions, 2)
        if not 1 <= least <= most <= classes:
            raise InputError(f"questions must lie between 1 and {classes}, not {questions!r}.")
        asked = _distinct(len(item), classes, most, rng)
        pair, slot = np.nonzero(np.arange(most) < rng.integers(least, most + 1, (len(item), 1)))
        yes_no = {"item": item[pair], "labeler": labeler[pair], "question": asked[pair, slot]}
        chance = parameters["theta"][labeler[pair], apparent[item[pair]], asked[pair, slot]]
        tables.append(pd.DataFrame(yes_no | {"answer": rng.random(len(pair)) < chance}))
    if kind != "yes-no":
        label = _choose(parameters["confusion"], (labeler, apparent[item]), rng)
        tables.append(pd.DataFrame({"item": item, "labeler": labeler, "label": label}))
    votes = (
        pd.concat([table.convert_dtypes() for table in tables], ignore_index=True)
        if kind == "both"
        else tables[0]
    )

    unused = {"yes-no": "confusion", "full": "theta"}.get(kind)
    truth = pd.Series(true, name="label").rename_axis("item")
    kept = {name: value for name, value in parameters.items() if name != unused}
    return Simulation(votes, truth.iloc[:gold], truth.iloc[gold:], parameters=kept)


def _choose(probabilities: Array, rows: tuple[Array, ...], rng: np.random.Generator) -> Array:
    """An outcome of the last axis for each row, without building rows x outcomes."""
    chance = rng.random(len(rows[0]))
    outcome = np.zeros(len(rows[0]), dtype=np.int64)
    for cumulative in np.moveaxis(probabilities.cumsum(axis=-1), -1, 0)[:-1]:
        outcome += chance > cumulative[rows]
    return outcome


def _distinct(rows: int, choices: int, count: int, rng: np.random.Generator) -> Array:
    """``count`` different numbers below ``choices`` in each row, in random order."""
    if choices <= count**2:
        return rng.random((rows, choices)).argsort(axis=1)[:, :count]
    chosen = np.empty((rows, count), dtype=np.int64)
    redo = np.arange(rows)
    while len(redo):
        chosen[redo] = rng.integers(choices, size=(len(redo), count))
        redo = redo[(np.diff(np.sort(chosen[redo], axis=1), axis=1) == 0).any(axis=1)]
    return chosen
