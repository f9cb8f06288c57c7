"""The recommended model: both kinds of vote, pooled labelers and look-alike items."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crowdstan._errors import InputError
from crowdstan._models import dirichlet, look_alike, pooling
from crowdstan._models.belief import Belief, ClassBelief, Draws, LabelSpec, StanJob
from crowdstan._models.kinds import Kind
from crowdstan._models.pooling import Pool, Seen
from crowdstan._models.problem import Problem, Tally
from crowdstan._models.stan_data import (
    Rows,
    Scaling,
    by_vote_count,
    counts_data,
    from_log_odds,
    raw_starts,
    scaling_data,
    votes_data,
)
from crowdstan._types import Array

_FIRST_POOL_STEPS = 8


class CrowdSpec(LabelSpec):
    _kinds = (Kind.YES_NO, Kind.FULL)
    _methods = ("nuts", "advi", "cavi")
    _ends_at_mean = True

    def __init__(self, pooling: bool, look_alikes: bool, gold_by_class: bool) -> None:
        self.pooling, self.look_alikes, self.gold_by_class = pooling, look_alikes, gold_by_class
        for name, value in self._settings().items():
            if not isinstance(value, bool):
                raise InputError(f"{name} must be True or False, not {value!r}.")

    def __repr__(self) -> str:
        lines = [type(self).__name__]
        if self.pooling:
            lines += [
                "answers ~ Dirichlet(0.4 / A + concentration * softmax(crowd + skill * right))",
                "crowd ~ Normal((1 + log(A - 1)) * right, 1), for A possible answers",
                "skill ~ Normal(0, 1); concentration ~ LogNormal(log 10, 1)",
            ]
        else:
            lines.append("answers ~ Dirichlet(0.5 + right * (A + 1) / 2), for A possible answers")
        if self.look_alikes:
            lines.append("look_alike ~ Dirichlet(8 on the diagonal + 1 / K), where there is gold")
        lines.append("pi ~ Dirichlet(1)" + ("; gold doesn't count" if self.gold_by_class else ""))
        return "\n  ".join(lines)

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("pooling", "look_alikes", "gold_by_class")}

    def _learns_look_alikes(self, problem: Problem) -> bool:
        return self.look_alikes and problem.has_gold_votes

    def _notes(self, problem: Problem) -> list[str]:
        if self._learns_look_alikes(problem):
            return []
        if not self.look_alikes:
            return ["Look-alikes are off, so confidence is optimistic if items fool everybody."]
        return [
            "Confidence is optimistic: without gold labels, items that fool every labeler can't "
            "be seen. About 10 gold items per class, picked at random, correct most of that."
        ]

    def _update(self, problem: Problem, tally: Tally, previous: Belief | None) -> Belief:
        labelers, classes = problem.n_labelers, problem.n_classes
        if self._learns_look_alikes(problem):
            earlier = previous.classes if previous else None
            class_belief = look_alike.update(
                tally.classes, earlier, gold_by_class=self.gold_by_class
            )
        else:
            counts = tally.classes[0] if self.gold_by_class else tally.classes.sum(axis=0)
            class_belief = ClassBelief.conjugate(
                np.ones(classes), counts, gold_counts_for_pi=not self.gold_by_class
            )
        if not self.pooling:
            fixed = {kind: kind.default_prior(labelers, classes) for kind in problem.kinds}
            return Belief(fixed, tally.answers, class_belief)

        if previous and previous.pool and tuple(previous.prior) == problem.kinds:
            pool, steps = previous.pool, 1
            if joined := labelers - len(pool.skill):
                pool = pool.with_skill(np.pad(pool.skill, (0, joined)))
        else:
            pool, steps = Pool.initial(problem.kinds, labelers, classes), _FIRST_POOL_STEPS
        seen = {kind: Seen.of(counts) for kind, counts in tally.answers.items()}
        for _ in range(steps):
            pool, spread, evidence = pooling.improve(pool, seen)
        kept = {kind: part.counts for kind, part in seen.items()}
        return Belief(pool.priors, kept, class_belief, pool, spread, evidence)

    def _newcomer(self, problem: Problem, belief: Belief) -> dict[Kind, Array]:
        priors = {kind: kind.default_prior(1, problem.n_classes) for kind in self._kinds}
        if belief.pool:
            priors |= belief.pool.with_skill(np.zeros(1)).priors
        return {kind: dirichlet.mean(prior) for kind, prior in priors.items()}

    def _stan_job(self, problem: Problem, rough: Belief) -> StanJob:
        labelers, classes = problem.n_labelers, problem.n_classes
        layouts = {kind: Rows(kind, labelers, classes) for kind in problem.kinds}
        square = Rows(Kind.FULL, 1, classes)
        origin = rough.classes.origin
        scaling = _pool_scaling(rough, classes)
        counts = {
            "apparent": rough.classes.apparent[None],
            "origin": np.empty((0, classes)) if origin is None else square.rows(origin),
        }

        def stacked(cells: dict[Kind, Array]) -> Array:
            return np.concatenate([layouts[k].rows(cells[k]).ravel(order="F") for k in layouts])

        starts = np.cumsum([0, *(layout.positions.size for layout in layouts.values())])
        orders = [layout.table_order() for layout in layouts.values()]
        answers = [problem.shape(kind)[0] for kind in layouts]
        items = by_vote_count(problem, np.arange(problem.n_items))
        data = votes_data(problem, items) | scaling_data(scaling) | counts_data(counts)
        data |= {
            "group": problem.gold[items] + 2,
            "pooled": int(self.pooling),
            "look_alikes": int(origin is not None),
            "gold_by_class": int(self.gold_by_class),
            "kinds": len(layouts),
            "questions": [problem.shape(kind)[2] for kind in layouts],
            "answers": answers,
            "cells": problem.n_cells,
            "table_order": np.concatenate([o + s for o, s in zip(orders, starts, strict=False)]),
            "fixed_prior": stacked({k: k.default_prior(labelers, classes) for k in layouts}),
            "margin": list(map(pooling.margin, answers)),
            "least": list(map(pooling.least, answers)),
            "typical_log_concentration": pooling.TYPICAL_LOG_CONCENTRATION,
            "look_alike_prior": look_alike.prior(classes),
            "crowd_size": len(scaling["crowd"][0]),
            "expected_votes": stacked(rough.counts),
            "origin_order": square.table_order(),
        }
        free = sum(layout.positions[:, 1:].size for layout in layouts.values())
        scaling |= raw_starts(counts) | {"raw": (np.zeros(free), np.ones(free))}

        def decode(variables: Mapping[str, Array]) -> Draws:
            draws = {"pi": from_log_odds(variables["apparent"][:, :, 0])}
            if origin is not None:
                true_given_apparent = square.cells(from_log_odds(variables["origin"]))
                draws = look_alike.forward(draws["pi"], true_given_apparent[..., 0, 0, :])
            rest = variables["log_odds"]
            for kind, layout in layouts.items():
                rows, wrong = layout.positions[:, 1:].shape
                own, rest = rest[..., : rows * wrong], rest[..., rows * wrong :]
                log_odds = own.reshape(*own.shape[:2], wrong, rows).swapaxes(2, 3)
                draws[kind.value] = kind.to_matrices(layout.cells(from_log_odds(log_odds)))
            if self.pooling:
                draws["skill"] = relative_skill(variables["skill"])
                draws["concentration"] = np.exp(variables["log_concentration"])
            return draws

        return StanJob("crowd", data, {n: s for n, s in scaling.items() if s[0].size}, decode)


def relative_skill(skill: Array) -> Array:
    """Skill against the average labeler, which is the part that votes identify."""
    return np.asarray(skill - skill.mean(axis=-1, keepdims=True))


def _pool_scaling(rough: Belief, classes: int) -> Scaling:
    pool, spread = rough.pool, rough.pool_spread
    if pool is None or spread is None:
        return dict.fromkeys(("crowd", "skill", "log_concentration"), (np.empty(0), np.empty(0)))
    mean_skill = np.average(pool.skill, weights=spread.skill**-2)
    centres, spreads = [], []
    for kind in pool.crowd:
        layout = Rows(kind, 1, classes)
        logits, variances = layout.rows(pool.crowd[kind]), layout.rows(spread.crowd[kind]) ** 2
        centres.append((logits[:, 1:] - logits[:, :1] - mean_skill).ravel(order="F"))
        spreads.append(np.sqrt(variances[:, 1:] + variances[:, :1]).ravel(order="F"))
    return {
        "crowd": (np.concatenate(centres), np.concatenate(spreads)),
        "skill": (pool.skill - mean_skill, spread.skill),
        "log_concentration": (
            np.array(list(pool.log_concentration.values())),
            np.array(list(spread.log_concentration.values())),
        ),
    }
