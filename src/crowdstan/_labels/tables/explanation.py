"""Why an item has its label: what each vote, and each other piece of evidence, adds."""

import numpy as np
import pandas as pd

from crowdstan._labels.annotation.generated import unavailable
from crowdstan._labels.dependence.adjustments import Adjusted
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.recalibration.calibration import Calibration, vote_weight
from crowdstan._labels.recalibration.terms import Evidence, inflation
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.names import locate
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Array, Name, as_index

_KEYS = ["labeler", "question", "answer"]
_ROUNDING = 1e-9


def explanation(state: FitState, item: Name) -> pd.DataFrame:
    if not state.likelihood.known:
        raise unavailable("explain a label", "See fit.probabilities.")
    position = locate(state.problem.votes.items, as_index([item]))
    if position[0] < 0:
        known = listing(state.problem.votes.items, 3)
        raise InputError(f"The fit has no item {item!r}. Its items are named like {known}.")
    problem = state.problem.only(position)
    chances = state.probabilities[position]
    label = int(problem.scale.labels(chances)[0])
    is_gold = problem.gold[0] >= 0
    votes = state.adjustments.apply(problem)
    logs = state.log_likelihood[position]
    if state.recalibration.recalibrates:
        evidence = state.calibration.evidence(votes, state.means)
        found = state.calibration.probabilities(votes.counted, evidence)
        if not is_gold and not np.allclose(found, chances, atol=1e-4):
            raise InputError(
                "An earlier release made these labels by another rule. Fit again to explain them."
            )
    else:
        found = state.ignoring_gold[position] if is_gold else chances
    others = np.delete(np.arange(problem.n_classes), label)
    runner_up = others[found[0, others].argmax()]
    contrast = np.zeros(problem.n_classes)
    contrast[[label, runner_up]] = 1, -1

    by_column = np.log(as_table(state.means)) @ contrast
    if state.recalibration.recalibrates:
        parts, rest = _of_recalibration(state.calibration, votes, evidence, by_column, contrast)
    else:
        parts = _by_vote(votes.fitted, by_column)
        rest = _of_plain_model(state, found[0], logs[0], contrast)
    own, rest["silence of rules"] = _by_given_vote(problem, parts, state.adjustments.rule_classes)
    rest["gold"] = np.inf if is_gold else 0
    rest = {name: value for name, value in rest.items() if abs(value) > _ROUNDING}

    rows = problem.votes.to_frame().drop(columns="item").astype(object)
    rows.insert(0, "evidence", "vote")
    more = pd.DataFrame({"evidence": list(rest)}, dtype=object)
    table = pd.concat([rows, more], ignore_index=True)
    table["log_odds"] = np.append(own, list(rest.values()))
    table["for"] = problem.votes.classes[label]
    table["against"] = problem.votes.classes[runner_up]
    return table


def _of_recalibration(
    calibration: Calibration, votes: Adjusted, evidence: Evidence, by_column: Array, contrast: Array
) -> tuple[pd.DataFrame, dict[str, float]]:
    terms = calibration.terms(evidence)[:, 0] @ contrast
    shares, model, prevalence, side = calibration.coefficients * terms
    model_weight = (
        calibration.coefficients[1] / inflation(evidence.labelers, calibration.discount)[0]
    )
    parts = _by_vote(votes.fitted, model_weight * by_column)
    # The model's term holds the prior too.
    in_model = calibration.coefficients[1] * evidence.log_prior.ravel() @ contrast
    bound = model - parts["log_odds"].sum() - in_model
    overall = calibration.coefficients[1] * evidence.log_prevalence @ contrast
    prevalence += overall
    side += in_model - overall
    if effects := calibration.effects:
        shares += effects.of_shares(votes.counted, calibration.terms(evidence))[0] @ contrast
        weight = vote_weight(votes.counted, effects.usual_votes)[0]
        by_answer = weight * as_table(effects.by_answer) @ contrast
        parts = pd.concat([parts, _by_vote(votes.counted, by_answer)])
    if not votes.counted.side:  # An item without votes has all of its prevalence in this term.
        prevalence, side = prevalence + side, 0
    return parts, {
        "vote shares": shares,
        "prevalence": prevalence,
        "side information": side,
        "bound on the model": bound,
    }


def _of_plain_model(
    state: FitState, chances: Array, logs: Array, contrast: Array
) -> dict[str, float]:
    prevalence = np.log(state.posterior.joint().sum(axis=1)) @ contrast
    compared = chances[contrast != 0]
    if not compared.all():  # The log-odds are beyond what a float can hold as a probability.
        return {"prevalence": prevalence}
    total = np.log(compared) @ contrast[contrast != 0]
    return {"prevalence": prevalence, "rest of the posterior": total - prevalence - logs @ contrast}


def _by_vote(problem: Problem, by_column: Array) -> pd.DataFrame:
    return _keys(problem).assign(log_odds=problem.vote_weights * by_column[problem.columns()[0]])


def _by_given_vote(
    problem: Problem, parts: pd.DataFrame, rule_classes: Array
) -> tuple[Array, float]:
    """Each vote's part, and that of silent rules."""
    given = _keys(problem)
    for table in (given, parts):  # A rule's vote is fitted as the answer to another question.
        table.loc[rule_classes[table["labeler"]] >= 0, _KEYS[1:]] = -1
    sums = parts.groupby(_KEYS)["log_odds"].sum()
    alike = given.groupby(_KEYS)["labeler"].transform("size").to_numpy()
    own = sums.reindex(pd.MultiIndex.from_frame(given), fill_value=0).to_numpy() / alike
    return own, float(sums.sum() - own.sum())


def _keys(problem: Problem) -> pd.DataFrame:
    return pd.DataFrame(problem.votes.codes._asdict())[_KEYS]
