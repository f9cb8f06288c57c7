"""A planner's state and ledger, as the pieces of a saved file."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._calibration.calibration import Calibration
from crowdstan._calibration.stage import Identity, Regression, TruthStage, stage_of
from crowdstan._core.parts import LabelSpec
from crowdstan._errors import InputError
from crowdstan._locations import as_path
from crowdstan._planning.ledger import Ledger, checked_costs
from crowdstan._planning.questions import among, pack, question_table, read_questions, unpack
from crowdstan._planning.recording import with_skips
from crowdstan._planning.state import State
from crowdstan._remedies.remedies import Remedies
from crowdstan._storage import stored
from crowdstan._storage.netcdf import Contents, read_netcdf
from crowdstan._types import Array, PathLike
from crowdstan._votes.names import locate
from crowdstan._votes.votes import votes_where

_SETS = ("pending", "skipped", "consulted", "sampled", "picked")


def contents_of(state: State, ledger: Ledger) -> Contents:
    contents = Contents("planner")
    stored.put_problem(contents, state.problem)
    stored.put_factors(contents, state.factors)
    stored.put_encoder(contents, state.encoder)
    contents.arrays |= state.remedies.saved() | state.truth.saved(state.remedies)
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
    }
    return contents


def restored(contents: Contents, spec: LabelSpec) -> tuple[State, Ledger]:
    arrays = contents.arrays
    problem = stored.get_problem(contents, spec)
    spec = spec.for_problem(problem)
    encoder = replace(stored.get_encoder(contents), kept=stored.get_features(contents))
    ledger = _ledger_in(contents, spec)
    # Before format 3 planners had no remedies, and format 3 had another truth stage.
    if stage_of(spec).corrects and ("copies" not in arrays or "wariness" in arrays):
        return State.cold(spec, problem, encoder), ledger
    remedies = Remedies.restore(problem, arrays)
    factors = remedies.spec(spec).restore(remedies.apply(problem).fitted, arrays)
    truth: TruthStage = Identity()
    if "truth_coefficients" in arrays:
        truth = Regression(Calibration.restore(problem, arrays))
    state = State(spec, problem, factors, arrays["item_probabilities"], encoder, remedies, truth)
    return state, ledger


def resumed(path: PathLike, state: State, ledger: Ledger) -> tuple[State, Ledger]:
    """With the answers and skips that the planner in this file, if any, has had and we haven't."""
    if not as_path(path).is_file() or not as_path(path).stat().st_size:
        return state, ledger
    with read_netcdf(path) as contents:
        if contents.kind != "planner" or contents.metadata["family"] != state.spec.family:
            raise InputError(f"{path} holds no planner of this model. Name another path.")
        problem = stored.get_problem(contents, state.spec)
        theirs = _ledger_in(contents, state.spec)
    votes = problem.votes
    ours = state.problem.votes
    if (locate(ours.items, votes.items) < 0).any() or set(ours.classes) != set(votes.classes):
        raise InputError(
            f"{path} is from a job with other items or classes. Name another path, or go on with "
            "that job from load(path)."
        )
    state = state.with_names(votes.items, votes.labelers)
    ours = state.problem.votes

    def in_ours(codes: Array) -> Array:
        return np.sort(read_questions(question_table(votes, codes)).codes(ours))

    codes = pack(*votes.codes[:3])
    had = among(read_questions(question_table(votes, codes)).codes(ours), state.answered)
    new = votes_where(votes, ~had & (np.arange(len(votes)) >= theirs.first_paid_vote))
    state = state.with_votes(new) if len(new) else state
    if len(items := unpack(theirs.consulted)[0]):
        state = state.with_gold(pd.Series(votes.classes[problem.gold[items]], votes.items[items]))
    sets = {n: np.union1d(getattr(ledger, n), in_ours(getattr(theirs, n))) for n in _SETS[2:]}
    ledger = replace(
        ledger, consulted=sets["consulted"], sampled=sets["sampled"], picked=sets["picked"]
    )
    ledger = ledger.cleared(state.answered).cleared(ledger.consulted)
    return with_skips(state, ledger, question_table(votes, theirs.skipped)[["item", "labeler"]])


def _ledger_in(contents: Contents, spec: LabelSpec) -> Ledger:
    saved = contents.metadata
    arrays = contents.arrays
    return Ledger(
        checked_costs(saved["costs"], spec, ()),
        saved["budget"],
        saved["first_paid_vote"],
        arrays.get("prices", np.ones(0)),
        saved.get("expert", -1),
        *(pack(*arrays.get(name, np.empty((3, 0), dtype=int))) for name in _SETS),
    )
