"""Add votes to votes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from crowdstan._reading.anonymous import by_voter
from crowdstan._reading.converting.repeats import are_copies, repeated_votes
from crowdstan._reading.gold import read_gold
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.names import extend, recode
from crowdstan._reading.votes import Votes, votes_where, with_classes
from crowdstan._support.errors import counted, warn
from crowdstan._support.types import Array

T = TypeVar("T")


def merge_votes(old: Votes, new: Votes, *, keep_copies: bool = False) -> Votes:
    """Names keep their positions, and new ones follow. ``new`` may name no further class."""
    added = with_classes(new, old.classes).codes
    items, item_positions = extend(old.items, new.items)
    labelers, labeler_positions = extend(old.labelers, new.labelers)
    added = added._replace(
        item=recode(added.item, item_positions), labeler=recode(added.labeler, labeler_positions)
    )
    codes = Codes(*map(np.concatenate, zip(old.codes, added, strict=True)))

    columns = {name: _joined_column(name, old, new) for name in old.columns | new.columns}

    def repeats(rule: str) -> Array:
        found = repeated_votes(by_voter(codes, labelers), columns.get("score"), rule)
        found[: len(old)] = False
        return found

    scale = old.scale or new.scale
    covariates = old.covariates and new.covariates and old.covariates.joined(new.covariates)
    merged = replace(
        old,
        items=items,
        labelers=labelers,
        codes=codes,
        columns=columns,
        scale=scale,
        covariates=covariates,
        values=new.values if old.values is None else old.values,
    )
    repeated = repeats("all" if keep_copies else "unique")
    if repeated.any() and are_copies(repeated, repeats("first")):
        warn(f"Left out {counted(int(repeated.sum()), 'vote')} that had been recorded already.")
        merged = votes_where(merged, ~repeated)
    marks = [votes.gold for votes in (old, new) if votes.gold is not None]
    gold = read_gold(pd.concat(marks), classes=old.classes) if marks else None
    about = [votes.about for votes in (old, new) if votes.about is not None]
    both = pd.concat(about).groupby(level=0, sort=False).first() if about else None
    return replace(merged, gold=gold, about=both)


def _joined_column(name: str, old: Votes, new: Votes) -> Array:
    """Votes that lack the column get missing values."""
    parts = [
        pd.Series(votes.columns[name], start + np.arange(len(votes)))
        for start, votes in ((0, old), (len(old), new))
        if name in votes.columns
    ]
    return pd.concat(parts).reindex(range(len(old) + len(new))).to_numpy()


def in_halves(join: Callable[[T, T], T], parts: Sequence[T]) -> T:
    """Joining them one by one would copy the first part once for every other."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return join(in_halves(join, parts[:half]), in_halves(join, parts[half:]))


def joined(parts: list[Votes]) -> Votes:
    """The votes of several sources, with every repeat. Their names are in no order."""
    classes = parts[0].classes
    for part in parts:
        classes = extend(classes, part.classes, classes=True)[0]
    alike = [with_classes(replace(part, gold=None), classes) for part in parts]
    return in_halves(partial(merge_votes, keep_copies=True), alike)
