"""What a BBMC fit holds and shows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr

from crowdstan._bbmc.problem import PreferenceProblem
from crowdstan._inference.arviz_data import draws_dataset
from crowdstan._inference.base_fit import BaseFit
from crowdstan._inference.run import Run
from crowdstan._labels.saving import stored
from crowdstan._labels.tables.replicates import FEWER_DRAWS, votes_dataset
from crowdstan._reading.side.coding import FeatureCoding
from crowdstan._reading.side.features import FeaturesLike, read_features
from crowdstan._reading.votes import Votes, labeler_position
from crowdstan._storage.netcdf import Contents
from crowdstan._support.errors import listing
from crowdstan._support.machine import check_draws_fit
from crowdstan._support.record import result
from crowdstan._support.types import Array, Name

if TYPE_CHECKING:
    import xarray as xr

_ITEMS_PER_BLOCK = 500  # Bounds the memory of items x draws.
Result = TypeVar("Result", bound="PreferenceResult")


@dataclass(eq=False, repr=False)
class PreferenceResult(BaseFit):
    """``_z`` and ``_gamma`` stay private: their columns swap and recombine between draws."""

    _run: Run
    _problem: PreferenceProblem
    _design: FeatureCoding
    _z: Array
    _gamma: Array

    @result
    def votes(self) -> Votes:
        """The votes that were fitted. The second of its two classes is +1."""
        return self._problem.votes

    @result
    def shared_preferences(self) -> pd.DataFrame:
        """The expected number of preferences that each pair of labelers holds in common.

        It is the mean of Z Z', which the order of Z's columns doesn't affect.
        """
        held = (
            np.moveaxis(self._z, 2, 0)
            .reshape(len(self._problem.votes.labelers), -1)
            .astype(np.float32)
        )
        labelers = self._problem.votes.labelers.rename("labeler")
        shared = (held @ held.T).astype(float) / (self._z.shape[0] * self._z.shape[1])
        return pd.DataFrame(shared, labelers, labelers)

    @result
    def labelers(self) -> pd.DataFrame:
        """Per labeler: ``votes``, the expected number of ``preferences``, and the mean weights."""
        index = self._problem.votes.labelers.rename("labeler")
        counts = {
            "votes": np.diff(self._problem.first_vote),
            "preferences": self._z.sum(axis=3).mean(axis=(0, 1)),
        }
        weights = own_scale_beta(self._z, self._gamma, self._design).mean(axis=(0, 1))
        names = [f"beta[{name}]" for name in self._design.names]
        return pd.DataFrame(counts | dict(zip(names, weights.T, strict=True)), index)

    def predict_proba(self, features: FeaturesLike, labeler: Name) -> pd.DataFrame:
        """How this labeler would vote: a row per item and a column per class, +1 last."""
        table = read_features(features)
        position = labeler_position(self._problem.votes, labeler)
        x = self._design.scaled(table)
        beta = (self._z[:, :, position, None] @ self._gamma).reshape(-1, x.shape[1])
        blocks = np.array_split(x, -(-len(x) // _ITEMS_PER_BLOCK))
        # Each class apart, since 1 - p would round a small probability to 0.
        columns = [
            np.concatenate([ndtr(sign * block @ beta.T).mean(axis=1) for block in blocks])
            for sign in (-1, 1)
        ]
        return pd.DataFrame(
            np.column_stack(columns), table.index, self._problem.votes.classes.copy()
        )

    def _description(self) -> list[str]:
        votes = self._problem.votes
        in_use = self._z.any(axis=2).sum(axis=2).mean()
        return [
            repr(votes).splitlines()[0],
            f"{listing(votes.classes[1:])} is +1; features: {listing(self._design.names)}",
            f"about {in_use:.1f} of {self._z.shape[3]} preferences are in use",
        ]

    def _preview(self) -> pd.DataFrame:
        return self.labelers

    def _posterior_dataset(self) -> "xr.Dataset":
        draws = {"beta": own_scale_beta(self._z, self._gamma, self._design)}
        names = {"labeler": self._problem.votes.labelers, "feature": pd.Index(self._design.names)}
        return draws_dataset(draws, {"beta": list(names)}, names)

    def _n_observations(self) -> int:
        return len(self._problem.votes)

    def _margins(self) -> Array:
        """x . beta, as (chain, draw, vote)."""
        chains, draws = self._z.shape[:2]
        check_draws_fit(len(self._problem.votes), chains * draws, FEWER_DRAWS)
        codes = self._problem.votes.codes
        beta = self._z @ self._gamma
        margins = np.empty((chains, draws, len(self._problem.votes)))
        for labeler in range(beta.shape[2]):
            own = np.flatnonzero(codes.labeler == labeler)
            margins[..., own] = beta[:, :, labeler] @ self._problem.x[codes.item[own]].T
        return margins

    def _log_likelihood(self) -> "xr.Dataset":
        values = log_ndtr(self._margins() * (2 * self._problem.votes.codes.answer - 1))
        order = {"vote": pd.RangeIndex(len(self._problem.votes))}
        return draws_dataset({"answer": values}, {"answer": ["vote"]}, order)

    def _add_replicates(self, groups: dict[str, "xr.Dataset"]) -> None:
        latents = np.random.default_rng(self.seed).normal(self._margins())
        groups["posterior_predictive"] = votes_dataset(
            self._problem.votes, (latents > 0).astype(np.int16)
        )
        groups["observed_data"] = votes_dataset(self._problem.votes)

    def _contents(self) -> Contents:
        contents = Contents("preference fit", datasets={"posterior": self.posterior})
        stored.put_run(contents, self._run)
        stored.put_votes(contents, self._problem.votes)
        contents.metadata["levels"] = self._design.levels
        contents.arrays |= {"x": self._problem.x, "transform": self._design.transform}
        contents.arrays |= {"z": self._z, "gamma": self._gamma}
        return contents


def own_scale_beta(z: Array, gamma: Array, design: FeatureCoding) -> Array:
    return np.asarray(z @ (gamma @ design.transform.T))


def restore_result(cls: type[Result], contents: Contents) -> Result:
    run = stored.get_run(contents)
    arrays = contents.arrays
    design = FeatureCoding(
        contents.metadata["levels"], run.settings["intercept"], arrays["transform"]
    )
    problem = PreferenceProblem(stored.get_votes(contents), arrays["x"])
    return cls(run, problem, design, arrays["z"], arrays["gamma"])
