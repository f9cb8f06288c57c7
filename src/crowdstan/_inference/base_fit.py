"""What the fits of all models share."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from crowdstan._inference.arviz_data import draws_dataset, inference_data, without_ties
from crowdstan._inference.diagnostics import Diagnostics
from crowdstan._inference.run import Run, Timing
from crowdstan._storage.netcdf import Contents, write_netcdf
from crowdstan._support.errors import InputError
from crowdstan._support.files import write_file
from crowdstan._support.html import render
from crowdstan._support.limits import AUTOMATIC_VALUES
from crowdstan._support.record import result
from crowdstan._support.types import PathLike

if TYPE_CHECKING:
    import xarray as xr


class BaseFit(ABC):
    _run: Run

    @property
    def method(self) -> str:
        """The inference method that made this fit."""
        return self._run.method

    @property
    def seed(self) -> int:
        """The seed that repeats this fit, also where none was given."""
        return self._run.seed

    @result
    def diagnostics(self) -> Diagnostics:
        """Whether the inference converged."""
        return self._run.diagnostics

    @property
    def timing(self) -> Timing:
        """Seconds for compiling, inference and post-processing."""
        return self._run.timing

    @property
    def cmdstan(self) -> Any:
        """cmdstanpy's own result, for a fit that Stan made in this process, and otherwise None."""
        return self._run.cmdstan.value

    @result
    def posterior(self) -> "xr.Dataset":
        """Draws over ``chain, draw``, with the user's names as coordinates."""
        return self._posterior_dataset()

    def to_arviz(
        self,
        *,
        log_likelihood: bool | None = None,
        posterior_predictive: bool = False,
        prior: bool | None = None,
        classes: bool | None = None,
    ) -> Any:
        """The fit as the installed ArviZ's own type, with the sampler's statistics.

        Parameters
        ----------
        log_likelihood : bool, optional
            Add the pointwise log-likelihood that ``az.loo`` needs. By default it is added
            where it takes under 160 MB.
        posterior_predictive : bool
            Add a replicate of every vote under each draw, beside the observed votes.
        prior : bool, optional
            For a label model, add ``prior``, ``prior_predictive`` and ``log_prior``. By default
            they are added where they are small.
        classes : bool, optional
            For a label model, add draws of each item's class, as ``z`` in ``predictions``. By
            default they are added where they are small.
        """
        posterior = self._posterior_dataset()
        groups = {"posterior": posterior}
        if self._run.sample_stats:
            groups["sample_stats"] = draws_dataset(self._run.sample_stats, {}, {})
        if log_likelihood is None:
            draws = posterior.sizes["chain"] * posterior.sizes["draw"]
            log_likelihood = 0 < draws * self._n_observations() <= AUTOMATIC_VALUES
        if log_likelihood:
            groups["log_likelihood"] = without_ties(self._log_likelihood())
        groups |= self._further_groups(prior, classes)
        if posterior_predictive:
            self._add_replicates(groups)
        return inference_data(copy.deepcopy(groups))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one netCDF file, which :func:`load`, xarray and ArviZ open."""
        write_file(path, file_writer(self), overwrite=overwrite)

    def __repr__(self) -> str:
        return "\n".join(self._summary())

    def _repr_html_(self) -> str:
        table = self._preview().to_html(max_rows=10, float_format="{:.3f}".format, border=0)
        return render("crowdstan", "notebook.html", lines=self._summary(), table=table)

    def _summary(self) -> list[str]:
        run = self._run
        seconds = run.timing.inference + run.timing.postprocess
        return [
            *self._what_to_do(),
            *(f"Problem: {problem}" for problem in run.diagnostics.problems),
            f"{run.model} by {run.method.upper()} in {seconds:.3g} s: {run.diagnostics}",
            *self._description(),
            *(f"Note: {note}" for note in run.caveats),
        ]

    def _what_to_do(self) -> list[str]:
        return []

    def _further_groups(self, prior: bool | None, classes: bool | None) -> dict[str, "xr.Dataset"]:
        if prior or classes:
            raise InputError("prior and classes are for the fits of the label models.")
        return {}

    @abstractmethod
    def _description(self) -> list[str]: ...

    @abstractmethod
    def _preview(self) -> pd.DataFrame: ...

    @abstractmethod
    def _posterior_dataset(self) -> "xr.Dataset": ...

    @abstractmethod
    def _n_observations(self) -> int: ...

    @abstractmethod
    def _log_likelihood(self) -> "xr.Dataset": ...

    @abstractmethod
    def _add_replicates(self, groups: dict[str, "xr.Dataset"]) -> None: ...

    @abstractmethod
    def _contents(self) -> Contents: ...


def run_of(fit: BaseFit) -> Run:
    return fit._run


def file_writer(fit: BaseFit) -> Callable[[Path], None]:
    return lambda path: write_netcdf(path, fit._contents())
