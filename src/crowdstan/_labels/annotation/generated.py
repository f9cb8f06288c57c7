"""The likelihood of an edited Stan program, known only by the ``log_joint`` that it generates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdstan._labels.annotation.likelihood import ItemDraws, Likelihood, item_blocks
from crowdstan._labels.annotation.posterior import thinned
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, advice, warn
from crowdstan._support.types import Array, Draws

LOG_JOINT = "log_joint"
EDITED = (
    "The edit changed the likelihood. The labels and the pointwise log-likelihood follow it, but "
    "predict, explain and replicated votes can't."
)
_COMPARED_DRAWS = 20
_ROUNDING = 1e-3  # More than the digits of Stan's output can explain.


@dataclass(frozen=True)
class Generated(Likelihood):
    """The draws hold ``log_joint`` on (chain, draw, row, class). Equal items share a row."""

    rows: Array  # Of each item.
    known = False

    def item_draws(self, problem: Problem, draws: Draws) -> Iterator[ItemDraws]:
        values = draws[LOG_JOINT].reshape(-1, *draws[LOG_JOINT].shape[2:])
        for block in item_blocks(problem, draws):
            own = np.moveaxis(values[:, self.rows[block]], 0, -1)
            yield ItemDraws.of(block, own.astype(float, order="C"))

    def of_new_items(
        self, problem: Problem, draws: Draws, labelers: Array, newcomer: Cells
    ) -> Iterator[ItemDraws]:
        raise unavailable("predict new items", "Fit them together with the earlier ones.")

    def class_priors(self, problem: Problem, draws: Draws, items: Array) -> Array:
        raise unavailable("replicate votes", "Draw them in its generated quantities.")

    def vote_chances(
        self, problem: Problem, draws: Draws, classes: Array, rng: np.random.Generator
    ) -> Iterator[Cells]:
        raise unavailable("replicate votes", "Draw them in its generated quantities.")

    def saved(self) -> dict[str, Array]:
        return {"log_joint_rows": self.rows}


def unavailable(task: str, instead: str) -> InputError:
    return InputError(
        f"The edited Stan program has its own likelihood, so this fit can't {task}. {instead}"
    )


def of_edited(shipped: Likelihood, problem: Problem, draws: Draws) -> tuple[Likelihood, Draws]:
    """The shipped likelihood stays where the edit leaves it as it is, as a new prior does."""
    others = {name: values for name, values in draws.items() if name != LOG_JOINT}
    if LOG_JOINT not in draws:
        warn(
            advice("{stan_code} generates no log_joint, "),
            "so the labels ignore any change to the likelihood. Start again from stan_code(), "
            "whose transformed parameters have it.",
        )
        return shipped, others
    log_joint = _checked(problem, draws[LOG_JOINT])
    some = thinned(draws, _COMPARED_DRAWS)
    own = Generated(np.arange(problem.n_items)).item_draws(problem, some)
    if all(map(_agree, own, shipped.item_draws(problem, some))):
        return shipped, others
    by_item = np.moveaxis(log_joint, 2, 0).astype(np.float32, order="C")
    rows = pd.factorize(pd.Series([item.tobytes() for item in by_item]))[0]
    distinct = by_item[np.unique(rows, return_index=True)[1]]
    return Generated(rows), others | {LOG_JOINT: np.moveaxis(distinct, 0, 2)}


def _checked(problem: Problem, log_joint: Array) -> Array:
    shape = problem.n_items, problem.n_classes
    if log_joint.shape[2:] != shape:
        raise InputError(
            f"log_joint must be items by classes, {shape}, and not {log_joint.shape[2:]}."
        )
    if not np.isfinite(log_joint.max(axis=3)).all():
        raise InputError(
            "log_joint is NaN or infinite for every class of some item. Check the edit."
        )
    audited = np.isfinite(log_joint[0, 0, problem.design.audit]).sum(axis=1)
    if len(audited) and audited.max() == 1:
        raise InputError(
            "log_joint allows each audited item only its known class, so the audit could find no "
            "mistake. Leave the gold out of log_joint, and use it in the model block."
        )
    return log_joint


def _agree(one: ItemDraws, other: ItemDraws) -> bool:
    same_classes = np.allclose(one.true, other.true, rtol=0, atol=_ROUNDING)
    return same_classes and np.allclose(one.log_likelihood, other.log_likelihood, atol=_ROUNDING)
