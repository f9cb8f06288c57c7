"""A planner's state and ledger, as the pieces of a saved file."""

from dataclasses import replace

import numpy as np

from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.dependence.adjustments import Adjustments
from crowdstan._labels.recalibration.calibration import Calibration
from crowdstan._labels.recalibration.recalibrator import (
    Identity,
    Recalibration,
    Regression,
    recalibration_of,
)
from crowdstan._labels.saving import stored
from crowdstan._planning.journal import calls_in
from crowdstan._planning.ledger import Ledger, checked_costs
from crowdstan._planning.questions import pack, unpack
from crowdstan._planning.settling import settled
from crowdstan._planning.state import State
from crowdstan._storage.netcdf import Contents
from crowdstan._support.types import PathLike

_SETS = ("pending", "skipped", "consulted", "sampled", "picked")


def contents_of(state: State, ledger: Ledger) -> Contents:
    contents = Contents("planner")
    stored.put_problem(contents, state.problem)
    stored.put_factors(contents, state.factors)
    stored.put_encoder(contents, state.encoder)
    contents.arrays |= state.adjustments.saved() | state.recalibration.saved(state.adjustments)
    contents.arrays["item_probabilities"] = state.apparent
    contents.arrays |= {name: np.stack(unpack(getattr(ledger, name))) for name in _SETS}
    contents.arrays["prices"] = ledger.prices
    stored.put_features(contents, state.encoder.training(state.problem.votes.items))
    contents.metadata |= {
        "expert": ledger.expert,
        "family": state.spec.family,
        "settings": state.spec.settings,
        "costs": {kind.key: cost for kind, cost in ledger.costs.items()},
        "budget": ledger.budget,
        "first_paid_vote": ledger.first_paid_vote,
        "first_items": ledger.first_items,
        "unrecorded": ledger.unrecorded,
    }
    return contents


def restored(path: PathLike, contents: Contents, spec: LabelSpec) -> tuple[State, Ledger]:
    """With the calls of any round that a run had begun since it last wrote the whole file."""
    state, ledger = _as_written(contents, spec)
    for call in calls_in(path):
        state, ledger, _ = settled(state, ledger, call)
    return state, ledger


def _as_written(contents: Contents, spec: LabelSpec) -> tuple[State, Ledger]:
    arrays = contents.arrays
    problem = stored.get_problem(contents, spec)
    spec = spec.for_problem(problem)
    encoder = replace(stored.get_encoder(contents), kept=stored.get_features(contents))
    ledger = _ledger_in(contents, spec)
    # A migration drops a fit that it can't convert.
    if recalibration_of(spec).recalibrates and "copies" not in arrays:
        return State.cold(spec, problem, encoder), ledger
    adjustments = Adjustments.restore(problem, arrays)
    factors = spec.restore(adjustments.apply(problem).fitted, arrays)
    recalibration: Recalibration = Identity()
    if "truth_coefficients" in arrays:
        recalibration = Regression(Calibration.restore(problem, arrays))
    state = State(
        spec, problem, factors, arrays["item_probabilities"], encoder, adjustments, recalibration
    )
    return state, ledger


def _ledger_in(contents: Contents, spec: LabelSpec) -> Ledger:
    saved = contents.metadata
    arrays = contents.arrays
    return Ledger(
        checked_costs(saved["costs"], spec, ()),
        saved["budget"],
        saved["first_paid_vote"],
        arrays["prices"],
        saved["expert"],
        **{name: pack(*arrays[name]) for name in _SETS},
        unrecorded=saved["unrecorded"],
        first_items=saved["first_items"],
    )
