"""The whole fit of a planner's votes and gold."""

from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.models.base import fit_task
from crowdstan._labels.models.fit import Fit
from crowdstan._planning.expert import with_random_draws
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.state import State


def current_fit(state: State, ledger: Ledger, seed: int) -> Fit:
    task = LabelTask(state.spec, with_random_draws(state.problem, ledger), encoder=state.encoder)
    return fit_task(task, "cavi", seed, {}, quiet=True)
