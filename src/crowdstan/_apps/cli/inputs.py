"""From flags to the things that commands work on."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from crowdstan._labels.models.fit import Fit
from crowdstan._load import load
from crowdstan._reading.read import read_batch, reading
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, listing
from crowdstan._support.files import check_targets
from crowdstan._support.locations import as_path
from crowdstan._support.types import Name

_AS_GIVEN = (
    "format",
    "classes",
    "repeats",
    "question",
    "records",
    "labeler_per_file",
    "sheet",
    "encoding",
    "missing",
    "scale",
)


def columns_from(chosen: Namespace) -> dict[str, str | None]:
    columns: dict[str, str | None] = {}
    for pair in chosen.column:
        role, equals, header = pair.partition("=")
        if not equals:
            raise InputError(f"--column takes ROLE=NAME, such as item=photo, not {pair!r}.")
        columns[role] = header or None
    return columns


def votes_from(chosen: Namespace) -> Votes:
    how = reading(
        **{name: getattr(chosen, name) for name in _AS_GIVEN},
        columns=columns_from(chosen),
        labelers=chosen.labeler_columns,
        items=chosen.item_columns,
        header=not chosen.no_header,
        tags=getattr(chosen, "tags", False) or getattr(chosen, "model", "") == "multi-label",
        every_column=getattr(chosen, "model", "") == "latent-class",
    )
    votes = read_batch(chosen.votes, how)
    if not len(votes) and chosen.command != "next":  # Its questions may have no answers yet.
        raise InputError(f"{listing(chosen.votes)} holds no votes: no row has an answer.")
    return votes


def gold_from(chosen: Namespace) -> list[Path] | None:
    return list(map(as_path, chosen.gold)) or None


def audit_from(chosen: Namespace) -> list[Path] | None:
    return list(map(as_path, chosen.audit)) or None


def prices_from(chosen: Namespace) -> dict[Name, float]:
    prices: dict[Name, float] = {}
    for pair in chosen.prices:
        name, _, price = pair.rpartition("=")
        try:
            prices[name] = float(price)
        except ValueError:
            name = ""
        if not name:
            raise InputError(f"--prices takes NAME=PRICE, such as large=15, not {pair!r}.")
    return prices


def options_from(chosen: Namespace) -> dict[str, Any]:
    names: tuple[str, ...] = ("seed", "chains", "warmup", "draws", "iterations", "adapt_delta")
    names += ("max_treedepth", "output_dir")
    return {name: value for name in names if (value := getattr(chosen, name)) is not None}


def fit_path(given: str) -> Path:
    return path / "fit.nc" if (path := as_path(given)).is_dir() else path


def saved_fit(given: str, kinds: tuple[type, ...] = (Fit,)) -> Any:
    if not isinstance(fit := load(path := fit_path(given)), kinds):
        raise InputError(f"{path} holds a {type(fit).__name__}. This needs a label model's fit.")
    return fit


def targets(chosen: Namespace, names: tuple[str, ...]) -> list[Path]:
    paths = [as_path(chosen.out) / name for name in names] if chosen.out else []
    check_targets(paths, overwrite=chosen.force)
    return paths
