"""Between our arrays and the layouts of the Stan programs."""

import re
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.problem import Problem
from crowdstan._support.locations import asset_dir
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array, Draws

Scaling = dict[str, tuple[Array, Array]]  # A centre and a spread, by name.
Decoder = Callable[[Mapping[str, Array]], Draws]  # From Stan's variables to the public ones.
Starts = Callable[[np.random.Generator | None], dict[str, Array]]  # Given None, a central one.
# Starts lie within this many of the pilot run's sds. They are wider than the posterior, so that
# R-hat means something, and bounded, since log-odds grow with the square of a raw value.
_SCATTER = 3.0
# A cell's few votes may all belong to another class, and its tail is then the prior's long one.
_DOUBTFUL_VOTES = 2
_INCLUDE = r"^( *)#include (\S+)\n"
_BLOCKS = (
    *("functions", "data", "transformed data", "parameters", "transformed parameters"),
    *("model", "generated quantities"),
)


class Program(NamedTuple):
    """A Stan program: the blocks of these files, joined in order, or else a user's text."""

    name: str
    files: tuple[Path, ...]
    edited: str | None = None

    def text(self) -> str:
        """Each block of a part opens and closes at the start of a line."""
        texts = [file.read_text(encoding="utf-8") for file in self.files]
        if self.edited is not None or len(texts) == 1:
            return self.edited or texts[0]
        blocks = re.findall(r"^(\w[\w ]*) \{\n(.*?)^\}", "\n".join(texts), re.MULTILINE | re.DOTALL)
        bodies = {name: "\n".join(body for n, body in blocks if n == name) for name in _BLOCKS}
        return "".join(f"{name} {{\n{body}}}\n" for name, body in bodies.items() if body)

    def without_log_joint(self) -> "Program":
        """With ``log_joint`` local to the model block, so that Stan writes nothing per item."""
        generated = r"(^  array\[N\] vector\[K\] log_joint\b.*?)^\}\nmodel \{\n"
        local = re.sub(generated, r"}\nmodel {\n\1", self.text(), flags=re.MULTILINE | re.DOTALL)
        return self._replace(edited=local)

    def edited_to(self, text: str) -> "Program":
        """An included function that the edit left alone is included again, to keep its C++ twin."""
        for indent, name in re.findall(_INCLUDE, self.text(), flags=re.MULTILINE):
            text = text.replace(_included(indent, name), f"{indent}#include {name}\n")
        return self._replace(edited=text)

    def whole_text(self) -> str:
        """With what it includes written out, so that it compiles by itself."""
        text = self.text()
        return re.sub(_INCLUDE, lambda found: _included(*found.groups()), text, flags=re.MULTILINE)


def _included(indent: str, name: str) -> str:
    return textwrap.indent((asset_dir("stan") / name).read_text("utf-8"), indent)


class StanJob(NamedTuple):
    """A program with its data. Without ``drawn``, starts are ``centre + spread * noise``."""

    program: Program
    data: dict[str, Any]
    starts: Scaling
    decode: Decoder
    drawn: Starts | None = None
    # The covariance of the unconstrained parameters, where that is known and worth its cost.
    covariance: Callable[[], Array] | None = None

    def start(self, rng: np.random.Generator | None) -> dict[str, Array]:
        if self.drawn:
            return self.drawn(rng)
        if rng is None:
            return {name: centre for name, (centre, _) in self.starts.items()}
        return {
            name: rng.uniform(centre - _SCATTER * spread, centre + _SCATTER * spread)
            for name, (centre, spread) in self.starts.items()
        }


class StanPart(NamedTuple):
    """What one part of a model adds to a job."""

    file: Path
    data: dict[str, Any]
    starts: Scaling
    decode: Decoder


def shipped(name: str) -> Path:
    return asset_dir("stan") / f"{name}.stan"


def whole_program(name: str) -> Program:
    return Program(Path(name).name, (shipped(name),))


def composed_program(name: str, items: Path, labelers: Path) -> Program:
    return Program(name, (shipped("parts/votes"), labelers, items, shipped("parts/likelihood")))


def compose_job(name: str, problem: Problem, items: StanPart, labelers: StanPart) -> StanJob:
    order = by_vote_count(problem, np.arange(problem.n_items))
    data = votes_data(problem, order) | {"group": problem.gold_group[order] + 1}
    return StanJob(
        composed_program(name, items.file, labelers.file),
        data | items.data | labelers.data,
        items.starts | labelers.starts,
        lambda variables: items.decode(variables) | labelers.decode(variables),
    )


def by_vote_count(problem: Problem, items: Array) -> Array:
    """The kernel's loops are predictable where neighbours have as many votes."""
    return items[np.argsort(np.diff(problem.matrix.indptr)[items], kind="stable")]


def votes_data(problem: Problem, items: Array) -> dict[str, Any]:
    """stan/data/votes.stan, for the chosen items."""
    matrix = problem.matrix[items]
    column = matrix.indices.copy()
    weighted = matrix.data != 1
    pairs = np.stack([column[weighted], matrix.data[weighted]])
    (source, weight), further = np.unique(pairs, axis=1, return_inverse=True)
    column[weighted] = matrix.shape[1] + further.ravel()
    return {
        "K": problem.n_classes,
        "J": problem.n_labelers,
        "N": len(items),
        "V": matrix.nnz,
        "first_vote": matrix.indptr + 1,
        "column": column + 1,
        "W": len(source),
        "weighted_column": source.astype(int) + 1,
        "column_weight": weight,
    }


def scaling_data(scaling: Scaling) -> dict[str, Array]:
    centres = {f"{name}_centre": centre for name, (centre, _) in scaling.items()}
    return centres | {f"{name}_spread": spread for name, (_, spread) in scaling.items()}


def counts_data(counts: dict[str, Array]) -> dict[str, Array]:
    """A pilot run's Dirichlet rows, which set the maps of stan/functions/reparam.stan."""
    return {f"{name}_counts": rows for name, rows in counts.items()}


def raw_starts(counts: dict[str, Array]) -> Scaling:
    zeros = {name: np.zeros_like(rows[:, 1:]) for name, rows in counts.items()}
    return {f"{name}_raw": (zero, zero + 1) for name, zero in zeros.items()}


def from_log_odds(log_odds: Array) -> Array:
    """Probabilities along the last axis, the reference first."""
    # The outcomes go first, since NumPy is slow to reduce a short last axis.
    scores = np.zeros((log_odds.shape[-1] + 1, *log_odds.shape[:-1]))
    scores[1:] = np.moveaxis(log_odds, -1, 0)
    normalise(scores, axis=0)
    return np.moveaxis(scores, 0, -1)


class Rows:
    """A row per (labeler, question, class) and a column per answer."""

    def __init__(
        self, kind: VoteKind, labelers: int, classes: int, right_first: bool = True
    ) -> None:
        self.shape = kind.shape(labelers, classes)
        right = np.broadcast_to(kind.right(classes), self.shape).reshape(self.shape[0], -1).T
        answers = np.argsort(-right * right_first, axis=1, kind="stable")
        self.positions = answers * len(right) + np.arange(len(right))[:, None]

    def rows(self, cells: Array) -> Array:
        return cells.take(self.positions)

    def cells(self, rows: Array) -> Array:
        """The inverse of :meth:`rows`. Leading axes pass through."""
        flat = rows.reshape(*rows.shape[:-2], -1)[..., np.argsort(self.positions.ravel())]
        return flat.reshape(*rows.shape[:-2], *self.shape)

    def table_order(self) -> Array:
        """The data that ``as_table`` in stan/functions/log_odds.stan reads."""
        return np.argsort(self.positions.ravel(order="F")) + 1


class AnswerRows:
    """The :class:`Rows` of every kind of question, end to end, as in stan/parts/votes.stan."""

    def __init__(self, problem: Problem) -> None:
        self.kinds = {k: Rows(k, problem.n_labelers, problem.n_classes) for k in problem.kinds}

    def stacked(self, cells: Cells) -> Array:
        return np.concatenate([r.rows(cells[k]).ravel(order="F") for k, r in self.kinds.items()])

    def data(self, expected_votes: Cells) -> dict[str, Any]:
        layouts = self.kinds.values()
        starts = np.cumsum([0, *(layout.positions.size for layout in layouts)])
        orders = [rows.table_order() + start for rows, start in zip(layouts, starts, strict=False)]
        votes = self.stacked(expected_votes)
        return {
            "kinds": len(layouts),
            "questions": [layout.shape[2] for layout in layouts],
            "answers": [layout.shape[0] for layout in layouts],
            "cells": starts[-1],
            "table_order": np.concatenate(orders),
            "expected_votes": votes**2 / (votes + _DOUBTFUL_VOTES),
        }

    def starts(self, *, learned_prior: bool = False) -> Scaling:
        """A learned prior's own start scatters the rows. Thousands of rows that are wide of it
        too would throw its concentration so high that rounding in lgamma traps the chain."""
        free = sum(layout.positions[:, 1:].size for layout in self.kinds.values())
        return {"raw": (np.zeros(free), np.full(free, 0.5 if learned_prior else 1.0))}

    def decode(self, variables: Mapping[str, Array]) -> Draws:
        draws = {}
        rest = variables["log_odds"]
        for kind, layout in self.kinds.items():
            rows, wrong = layout.positions[:, 1:].shape
            own = rest[..., : rows * wrong]
            rest = rest[..., rows * wrong :]
            log_odds = own.reshape(*own.shape[:2], wrong, rows).swapaxes(2, 3)
            draws[kind.variable] = kind.to_variable(layout.cells(from_log_odds(log_odds)))
        return draws
