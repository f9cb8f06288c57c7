"""What the fits of classes and of tags share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from crowdstan._inference.base_fit import BaseFit
from crowdstan._labels.decisions.checks import checks_table, run_checks
from crowdstan._labels.decisions.summary import description, what_to_do
from crowdstan._labels.decisions.verdict import Verdict, verdict_of
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.saving.fits import contents_of_state
from crowdstan._labels.tables import workflow
from crowdstan._storage.netcdf import Contents
from crowdstan._support.record import result

if TYPE_CHECKING:
    import xarray as xr


@dataclass(eq=False, repr=False)
class LabelFit(BaseFit):
    _state: FitState

    def __post_init__(self) -> None:
        self._run = self._state.run

    @result
    def checks(self) -> pd.DataFrame:
        """Per check of the model against the votes: its ``value``, ``passed`` and ``advice``.

        ``measures`` says what the value is, and ``fails_when`` where the check fails.
        """
        return checks_table(run_checks(self._state))

    @result
    def verdict(self) -> Verdict:
        """Whether to trust the labels, going by convergence, the checks and the range of errors."""
        return verdict_of(self._state)

    def _what_to_do(self) -> list[str]:
        return what_to_do(self._state)

    def _description(self) -> list[str]:
        return description(self._state)

    def _contents(self) -> Contents:
        return contents_of_state(self._state)

    def _posterior_dataset(self) -> "xr.Dataset":
        return workflow.posterior_dataset(self._state, self._state.posterior.draws)

    def _n_observations(self) -> int:
        return self._state.problem.n_items * workflow.has_log_likelihood(self._state)

    def _log_likelihood(self) -> "xr.Dataset":
        return workflow.log_likelihood(self._state)

    def _add_replicates(self, groups: dict[str, "xr.Dataset"]) -> None:
        workflow.add_replicates(self._state, groups)

    def _further_groups(self, prior: bool | None, classes: bool | None) -> dict[str, "xr.Dataset"]:
        return workflow.prior_groups(self._state, prior) | workflow.class_draws(
            self._state, classes
        )
