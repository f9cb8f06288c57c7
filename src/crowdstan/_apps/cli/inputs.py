"""From flags to the things that commands work on."""

import inspect
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from crowdstan._apps.cli.flags import flag_words
from crowdstan._reading.converting.convert import convert
from crowdstan._reading.read import opened, read_votes, reading
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.resolve import resolve
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, Option, listing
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


def where_from(chosen: Namespace) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for pair in chosen.where:
        header, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--where takes COLUMN=VALUE, such as round=2, not {pair!r}.")
        where.setdefault(header, []).append(value)
    return where


def reading_from(chosen: Namespace) -> Reading:
    return reading(
        **{name: getattr(chosen, name) for name in _AS_GIVEN},
        columns=columns_from(chosen),
        where=where_from(chosen),
        labelers=chosen.labeler_columns,
        items=chosen.item_columns,
        header=not chosen.no_header,
        tags=getattr(chosen, "tags", False) or getattr(chosen, "model", "") == "multi-label",
        every_column=getattr(chosen, "model", "") == "latent-class",
    )


def votes_from(chosen: Namespace) -> Votes:
    how = reading_from(chosen)
    tables = opened(chosen.votes, how)
    try:
        votes = convert(*resolve(tables, how))
        if chosen.command != "next":  # Its questions may have no answers yet.
            check_any(votes, chosen)
    except InputError:
        chosen.to_inspect = inspect_command(chosen.votes, vars(how))
        raise
    return votes


def check_any(votes: Votes, chosen: Namespace) -> None:
    if not len(votes):
        raise InputError(f"{listing(chosen.votes)} holds no votes: no row has an answer.")


def inspect_command(paths: list[str], options: Mapping[str, Any]) -> list[str]:
    return ["inspect", *paths, *(w for own in stated(options) for w in flag_words(own, "inspect"))]


def stated(options: Mapping[str, Any]) -> list[Option]:
    """Those of ``read_votes`` that differ from their defaults."""
    usual = vars(Reading())
    listed = {n: v.tolist() if isinstance(v, pd.Index) else v for n, v in options.items()}
    return [
        Option(name, listed[name])
        for name in inspect.signature(read_votes).parameters
        if listed.get(name) not in (None, usual.get(name))
    ]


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


def targets(chosen: Namespace, names: tuple[str, ...]) -> list[Path]:
    paths = [as_path(chosen.out) / name for name in names] if chosen.out else []
    check_targets(paths, overwrite=chosen.force)
    return paths
