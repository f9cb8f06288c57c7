"""The whole fit of a planner's votes and gold."""

import numpy as np

from crowdstan._engines.label_task import LabelTask
from crowdstan._fit import Fit
from crowdstan._models.base import fit_task
from crowdstan._planning.expert import with_weights
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.state import State
from crowdstan._results.state import state_of


def current_fit(state: State, ledger: Ledger, seed: int) -> Fit:
    """Where the user's gold can't stand for the other items, the expert's random ones do."""

    def fitted(*, given: bool) -> Fit:
        problem = with_weights(state.problem, ledger, given=given)
        task = LabelTask(state.spec, problem, encoder=state.encoder)
        return fit_task(task, "cavi", seed, {}, quiet=True)

    fit = fitted(given=True)
    if len(np.intersect1d(ledger.consulted, ledger.sampled)) and state_of(fit).gold.unfit:
        return fitted(given=False)
    return fit
