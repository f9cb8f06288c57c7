"""The saved fit that a command starts from."""

from pathlib import Path
from typing import Any

from crowdstan._labels.models.fit import Fit
from crowdstan._load import load
from crowdstan._support.errors import InputError
from crowdstan._support.locations import as_path


def fit_path(given: str) -> Path:
    return path / "fit.nc" if (path := as_path(given)).is_dir() else path


def saved_fit(given: str, kinds: tuple[type, ...] = (Fit,)) -> Any:
    if not isinstance(fit := load(path := fit_path(given)), kinds):
        raise InputError(f"{path} holds a {type(fit).__name__}. This needs a label model's fit.")
    return fit
