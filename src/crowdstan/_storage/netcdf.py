"""The container of every saved file. docs/file-format.md is its specification."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crowdstan._storage.migration import migrate
from crowdstan._support.errors import InputError
from crowdstan._support.locations import as_path
from crowdstan._support.types import Array, Index, PathLike, as_index
from crowdstan._version import __version__

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 5
_MANY_NAMES = 10_000


@dataclass
class Contents:
    """A saved object, in pieces that netCDF can hold."""

    kind: str
    metadata: dict[str, Any] = field(default_factory=dict)
    names: dict[str, Index] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    datasets: dict[str, "xr.Dataset"] = field(default_factory=dict)  # ArviZ's groups.

    def variables(self, group: str) -> dict[str, Array]:
        dataset: Mapping[Any, xr.DataArray] = self.datasets.get(group, {})
        return {str(name): variable.to_numpy() for name, variable in dataset.items()}


def write_netcdf(path: Path, contents: Contents) -> None:
    import xarray as xr

    arrays: dict[str, Any] = {
        name: ([f"{name}_{axis}" for axis in range(np.ndim(values))], values, {}, _encoding(values))
        for name, values in contents.arrays.items()
    }
    names = {name: (f"{name}_0", *_encode_names(index)) for name, index in contents.names.items()}
    attributes = {
        "crowdstan_format": FORMAT_VERSION,
        "crowdstan_version": __version__,
        "crowdstan_kind": contents.kind,
    }
    # A variable, since an attribute can't hold the priors of a large model.
    metadata = {"metadata": json.dumps(contents.metadata, default=lambda number: number.item())}
    groups = {
        "/": xr.Dataset(attrs=attributes),
        **{name: _with_plain_coordinates(dataset) for name, dataset in contents.datasets.items()},
        "crowdstan": xr.Dataset(arrays | metadata),
        "crowdstan_names": xr.Dataset(names),
    }
    # Built in memory: HDF5 can crash the interpreter when a disk fills under it.
    image = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    path.write_bytes(image)


@contextmanager
def read_netcdf(path: PathLike) -> Iterator[Contents]:
    """A file's contents. A piece found missing within the block is reported as damage too."""
    import xarray as xr

    if not (path := as_path(path)).is_file():
        raise InputError(f"Can't read {path}: there is no such file. Check the path.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            version = _checked_version(path, tree.attrs)
            groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
            contents = Contents(tree.attrs["crowdstan_kind"], datasets=groups)
        contents.arrays = contents.variables("crowdstan")
        contents.metadata = json.loads(contents.arrays.pop("metadata").item())
        contents.names = {str(n): _decode_names(v) for n, v in groups["crowdstan_names"].items()}
        migrate(version, contents.kind, contents.metadata, contents.arrays)
        yield contents
    except InputError:
        raise
    except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not a crowdstan file ({error}). "
            "Copy it again, or fit and save anew."
        ) from error


def _checked_version(path: PathLike, attributes: Mapping[Any, Any]) -> int:
    if "crowdstan_format" not in attributes:
        raise InputError(f"{path} is a netCDF file, but crowdstan didn't write it.")
    if (version := int(attributes["crowdstan_format"])) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than version {FORMAT_VERSION}, which "
            f"crowdstan {__version__} reads. Upgrade crowdstan."
        )
    return version


def _encoding(values: Array) -> dict[str, Any]:
    """Labelers' cells are mostly zeros or repeats, which are quick to compress."""
    return {"zlib": True, "complevel": 1} if np.ndim(values) == 4 and values.size > 10_000 else {}


def _is_plain_text(values: list[Any]) -> bool:
    return set(map(type, values)) <= {str} and "".join(values).isprintable()


def _encode_names(index: Index) -> tuple[Array, dict[str, str]]:
    if index.dtype.kind == "i":
        return index.to_numpy(dtype=np.int64), {}
    values = index.tolist()
    if len(values) > _MANY_NAMES and _is_plain_text(values):
        sizes = np.fromiter(map(len, encoded := list(map(str.encode, values))), int)
        if sizes.max() < 4 * sizes.mean():  # HDF5 spends 50 bytes and a microsecond on each string.
            return np.array(encoded), {"stored_as": "utf-8"}
    if values and _is_plain_text(values):
        return np.array(values, dtype=object), {}
    texts = [json.dumps(value, default=str) for value in values]
    return np.array(texts, dtype=object if values else np.int64), {"stored_as": "json"}


def _decode_names(variable: "xr.DataArray") -> Index:
    if variable.attrs.get("stored_as") == "utf-8":
        return as_index(map(bytes.decode, variable.to_numpy().tolist()))
    if variable.attrs.get("stored_as") != "json":
        return as_index(variable.to_numpy().tolist())
    values = map(json.loads, variable.to_numpy().tolist())
    return as_index(tuple(value) if isinstance(value, list) else value for value in values)


def _with_plain_coordinates(dataset: "xr.Dataset") -> "xr.Dataset":
    """Other programs get odd names as text; ``crowdstan_names`` keeps the real ones."""
    text = {
        name: [str(v) if str(v).isprintable() else ascii(v) for v in values.to_numpy().tolist()]
        for name, values in dataset.coords.items()
        if values.dtype.kind not in "if"
    }
    return dataset.assign_coords(text)
