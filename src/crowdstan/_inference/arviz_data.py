"""Labelled arrays, and the one place that knows ArviZ's two generations apart."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from crowdstan._support.types import Array, Index

if TYPE_CHECKING:
    import xarray as xr

_NEGLIGIBLE = 1e-9  # In nats, and well above the rounding of a log-likelihood.


def draws_dataset(
    draws: Mapping[str, Array], dims: Mapping[str, Sequence[str]], coordinates: Mapping[str, Index]
) -> "xr.Dataset":
    """Arrays on the axes (chain, draw, ...) as a dataset."""
    import xarray as xr

    chains, length = next(iter(draws.values())).shape[:2]
    own = {n: dims.get(n) or [f"{n}_dim_{d}" for d in range(x.ndim - 2)] for n, x in draws.items()}
    variables = {name: (("chain", "draw", *own[name]), values) for name, values in draws.items()}
    used = dict.fromkeys(dim for name in draws for dim in own[name])
    named = {dim: coordinates[dim].to_numpy() for dim in used if dim in coordinates}
    return xr.Dataset(variables, {"chain": np.arange(chains), "draw": np.arange(length)} | named)


def without_ties(log_likelihood: "xr.Dataset") -> "xr.Dataset":
    """ArviZ 1.x refuses a tail of equal values, such as a labeler with no preference gives."""
    chains = log_likelihood.sizes["chain"]
    draws = log_likelihood.sizes["draw"]
    nudge = np.random.default_rng(0).uniform(0, _NEGLIGIBLE, (chains, draws, 1))
    return log_likelihood.map(lambda values: values.copy(data=values.to_numpy() - nudge))


def inference_data(groups: Mapping[str, "xr.Dataset"]) -> Any:
    """An ``InferenceData`` under ArviZ 0.x, and a ``DataTree`` from 1.0."""
    import arviz as az
    import xarray as xr

    tree = xr.DataTree.from_dict({name: _writable(own) for name, own in groups.items()})
    return az.InferenceData.from_datatree(tree) if az.__version__.startswith("0.") else tree


def _writable(dataset: "xr.Dataset") -> "xr.Dataset":
    """netCDF has no type for mixed ids, tuples or dates with a zone, so those become text."""
    for name, coordinate in dataset.coords.items():
        if coordinate.dtype.kind == "O" or hasattr(coordinate.dtype, "tz"):
            names = coordinate.to_index().tolist()
            whole = all(isinstance(own, int) and abs(own) < 2**63 for own in names)
            plain = np.array(names) if whole else np.array(list(map(str, names)), dtype=object)
            dataset = dataset.assign_coords({name: (coordinate.dims, plain)})
    return dataset
