"""Data for the Stan programs of the paper's two models."""

from collections.abc import Mapping

import numpy as np

from crowdstan._inference.stan_data import (
    Rows,
    StanJob,
    by_vote_count,
    counts_data,
    from_log_odds,
    raw_starts,
    votes_data,
    whole_program,
)
from crowdstan._labels.annotation.protocols import Factors, LabelSpec
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws


def labeling_job(spec: LabelSpec, problem: Problem, pilot: Factors) -> StanJob:
    """Its prior is the exact result of the credibility stage."""
    (kind,) = problem.kinds
    gold = spec.update(problem, problem.gold_counts)
    layout = Rows(kind, problem.n_labelers, problem.n_classes, right_first=kind != YES_NO_KIND)
    counts = {
        kind.variable: layout.rows(pilot.labelers.concentration(kind)),
        "pi": pilot.items.concentration[None],
    }
    data = votes_data(problem, by_vote_count(problem, np.flatnonzero(problem.gold < 0)))
    data |= {"rho": gold.items.concentration} | counts_data(counts)
    prior = layout.rows(gold.labelers.concentration(kind))
    if kind == YES_NO_KIND:
        name = "yes_no"
        data = data | {"beta": prior[:, 0], "alpha": prior[:, 1]}
    else:
        name = "dawid_skene"
        data = data | {"alpha": prior, "table_order": layout.table_order()}

    def decode(variables: Mapping[str, Array]) -> Draws:
        cells = layout.cells(from_log_odds(variables[f"{kind.variable}_log_odds"]))
        pi = from_log_odds(variables["pi_log_odds"][:, :, 0])
        return {"pi": pi, kind.variable: kind.to_variable(cells)}

    return StanJob(whole_program(name), data, raw_starts(counts), decode)


def credibility_job(spec: LabelSpec, problem: Problem, pilot: Factors) -> StanJob:
    (kind,) = problem.kinds
    priors = spec.priors(problem)
    prior = priors.labelers.prior[kind]
    counts = problem.gold_counts.answers[kind].astype(int)
    data = {
        "K": problem.n_classes,
        "J": problem.n_labelers,
        "gold": problem.gold_counts.classes.sum(axis=0).astype(int),
        "rho": priors.items.concentration,
    }
    if kind == YES_NO_KIND:
        beta, alpha = prior.swapaxes(2, 3)
        no, yes = counts.swapaxes(2, 3)
        data |= {"asked": no + yes, "said_yes": yes, "alpha": alpha, "beta": beta}
        return StanJob(whole_program("yes_no_credibility"), data, {}, dict)
    data |= {"voted": kind.to_variable(counts), "alpha": kind.to_variable(prior)}
    return StanJob(whole_program("dawid_skene_credibility"), data, {}, dict)
