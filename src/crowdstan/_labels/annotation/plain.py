"""The readable programs of stan/plain, and their data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from crowdstan._inference.stan_data import Program, StanJob, shipped
from crowdstan._labels.annotation.protocols import Factors, LabelSpec
from crowdstan._reading.kinds.registry import SHIPPED
from crowdstan._reading.kinds.score import SCORE_KIND
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, advice, listing
from crowdstan._support.types import Array, Draws

_INWARD = 1e-3  # A start this far from a probability of 0 has a finite gradient.


@runtime_checkable
class Readable(Protocol):
    """A part of a model that has a readable twin."""

    @property
    def plain_file(self) -> Path: ...

    def plain_data(self, problem: Problem) -> dict[str, Any]: ...


def plain_program(spec: LabelSpec) -> Program:
    if spec.whole:
        return spec.whole.program()
    if spec.fixed_priors:
        name = spec.family.replace("-", "_")
        return Program(f"plain_{name}", (shipped(f"plain/{name}"),))
    files = (part.plain_file for part in _readable(spec))
    votes, likelihood = (shipped(f"plain/crowd/{name}") for name in ("votes", "likelihood"))
    return Program(f"plain_{spec.family}", (votes, *files, likelihood))


def plain_data(spec: LabelSpec, problem: Problem) -> dict[str, Any]:
    known = {kind.variable for kind in SHIPPED}
    if further := [kind.wording for kind in problem.kinds if kind.variable not in known]:
        raise InputError(
            f"There is no readable Stan program for {further[0]} votes. Fit without this option."
        )
    scored = problem.is_kind(SCORE_KIND)
    item, labeler, question, answer = problem.votes.codes.where(~scored)
    data: dict[str, Any] = {
        "K": problem.n_classes,
        "J": problem.n_labelers,
        "N": problem.n_items,
        "V": len(item),
    }
    data |= {"gold": problem.gold + 1, "item": item + 1, "labeler": labeler + 1}
    labelers, items = (part.plain_data(problem) for part in _readable(spec))
    answers = {"question": question + 1, "answer": answer + (question < 0)}
    if not spec.fixed_priors:
        weights = problem.vote_weights
        data |= {"weight": weights[~scored], "score_weight": weights[scored]}
        return data | answers | _scores(problem, scored) | labelers | items
    if spec.kinds == (YES_NO_KIND,):
        own = answers | {"alpha": labelers["theta_alpha"], "beta": labelers["theta_beta"]}
    else:
        own = {"label": answer + 1, "alpha": labelers["confusion_alpha"]}
    return data | own | {"rho": items["rho"]}


def plain_job(
    spec: LabelSpec, problem: Problem, pilot: Factors, edited: str | None, more: Mapping[str, Any]
) -> StanJob:
    """An edited program keeps all of its variables, and ``more`` adds to its data."""
    if spec.whole:
        job = spec.whole.stan_job(problem, pilot, edited)
        return job._replace(data=job.data | dict(more))

    def start(rng: np.random.Generator | None) -> dict[str, Array]:
        rng = rng or np.random.default_rng(0)
        values = pilot.items.sample(rng) | pilot.labelers.sample(rng)
        for name in values.keys() & {"pi", "look_alike", "theta", "confusion", "scoring"}:
            outcomes = 2 if name == "theta" else values[name].shape[-1]
            values[name] = (1 - _INWARD) * values[name] + _INWARD / outcomes
        return values | pilot.labelers.plain_starts()

    def is_kept(name: str) -> bool:
        return name != "passes_for" if edited else name in spec.dims

    def decode(variables: Mapping[str, Array]) -> Draws:
        shapes = {
            k.variable: k.to_variable(np.empty(problem.shape(k))).shape for k in problem.kinds
        }
        shapes["pi"] = (problem.n_classes,)
        if lost := [n for n in shapes if n not in variables or variables[n].shape[2:] != shapes[n]]:
            raise InputError(
                advice("{stan_code} must keep "),
                f"{listing(lost)} in the shipped shape, since the tables of labelers and shares "
                "follow from that. A generated quantity will do.",
            )
        return {n: x for n, x in variables.items() if x.size and is_kept(n)}

    program = plain_program(spec)
    program = program._replace(edited=edited) if edited else program.without_log_joint()
    return StanJob(program, plain_data(spec, problem) | dict(more), {}, decode, start)


def _scores(problem: Problem, scored: Array) -> dict[str, Any]:
    item, labeler, question, answer = problem.votes.codes.where(scored)
    return {
        "S": len(item),
        "score_item": item + 1,
        "score_labeler": labeler + 1,
        "score_question": SCORE_KIND.asked(question, problem.n_classes) + 1,
        "score_bin": answer + 1,
    }


def _readable(spec: LabelSpec) -> tuple[Readable, Readable]:
    if not isinstance(spec.labelers, Readable) or not isinstance(spec.items, Readable):
        raise InputError(
            "There is no readable Stan program for a fit with features, a classifier or groups, "
            "or for a model from outside the package. Fit without this option."
        )
    return spec.labelers, spec.items
