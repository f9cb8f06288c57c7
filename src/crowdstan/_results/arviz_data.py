"""Labelled arrays, and the one place that knows ArviZ's two generations apart."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from crowdstan._types import Array, Index

if TYPE_CHECKING:
    import xarray as xr


def draws_dataset(
    draws: Mapping[str, Array], dims: Mapping[str, Sequence[str]], coordinates: Mapping[str, Index]
) -> "xr.Dataset":
    """Arrays on the axes (chain, draw, ...) as a dataset."""
    import xarray as xr

    chains, length = next(iter(draws.values())).shape[:2]
    variables = {n: (("chain", "draw", *dims.get(n, ())), values) for n, values in draws.items()}
    used = dict.fromkeys(dim for name in draws for dim in dims.get(name, ()))
    named = {dim: coordinates[dim].to_numpy() for dim in used if dim in coordinates}
    return xr.Dataset(variables, {"chain": np.arange(chains), "draw": np.arange(length)} | named)


def inference_data(groups: Mapping[str, "xr.Dataset"]) -> Any:
    """An ``InferenceData`` under ArviZ 0.x, and a ``DataTree`` from 1.0."""
    import arviz as az
    import xarray as xr

    tree = xr.DataTree.from_dict(dict(groups))
    return az.InferenceData.from_datatree(tree) if az.__version__.startswith("0.") else tree
