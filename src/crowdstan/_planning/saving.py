"""A planner's state and ledger, as the pieces of a saved file."""

import numpy as np

from crowdstan._core.parts import LabelSpec
from crowdstan._planning.ledger import Ledger, checked_costs
from crowdstan._planning.questions import pack, unpack
from crowdstan._planning.state import State
from crowdstan._results import stored
from crowdstan._results.netcdf import Contents
from crowdstan._truth.remedies import Remedies
from crowdstan._truth.wariness import Wariness

_SETS = ("pending", "skipped")


def contents_of(state: State, ledger: Ledger) -> Contents:
    contents = Contents("planner")
    stored.put_problem(contents, state.problem)
    stored.put_factors(contents, state.factors)
    stored.put_encoder(contents, state.encoder)
    contents.arrays |= state.remedies.saved() | (state.leaning.saved() if state.leaning else {})
    contents.arrays["item_probabilities"] = state.apparent
    contents.arrays |= {name: np.stack(unpack(getattr(ledger, name))) for name in _SETS}
    contents.metadata |= {
        "family": state.spec.family,
        "settings": state.spec.settings,
        "costs": {kind.key: cost for kind, cost in ledger.costs.items()},
        "budget": ledger.budget,
        "first_paid_vote": ledger.first_paid_vote,
    }
    return contents


def restored(contents: Contents, spec: LabelSpec) -> tuple[State, Ledger]:
    saved = contents.metadata
    arrays = contents.arrays
    problem = stored.get_problem(contents, spec)
    spec = spec.for_problem(problem)
    encoder = stored.get_encoder(contents)
    sets = (pack(*arrays.get(name, np.empty((3, 0), dtype=int))) for name in _SETS)
    costs = checked_costs(saved["costs"], spec, ())
    ledger = Ledger(costs, saved["budget"], saved["first_paid_vote"], *sets)
    if "copies" not in arrays and spec.robust:  # Before format 3, planners had no remedies.
        return State.cold(spec, problem, encoder), ledger
    remedies = Remedies.restore(arrays) if "copies" in arrays else Remedies.none(problem)
    factors = remedies.spec(spec).restore(remedies.apply(problem).fitted, arrays)
    leaning = Wariness.restore(arrays) if "wariness" in arrays else None
    state = State(spec, problem, factors, arrays["item_probabilities"], encoder, remedies, leaning)
    return state, ledger
