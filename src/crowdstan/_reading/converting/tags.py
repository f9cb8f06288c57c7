"""Several tags to an item. They become a yes/no answer for each tag."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.cells import is_empty, parsed
from crowdstan._reading.converting.rows import header_rows
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.names import class_key, extend, locate
from crowdstan._reading.table import Table
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError
from crowdstan._support.limits import MAX_CLASSES
from crowdstan._support.types import Index

_SEPARATORS = re.compile(r"[,;|\n]")
_NONE = "(nothing ticked)"  # Stands for a form on which nothing was ticked.


def as_ticks(table: Table, roles: Mapping[str, Hashable], listed: Index | None) -> Table:
    """A "yes" for each tag that a cell lists. :func:`with_unticked` adds the rest."""
    known = set(map(class_key, () if listed is None else listed))
    table = table.filled()
    item, labeler = (table.coded(roles[role]) for role in ("item", "labeler"))
    kept = ~header_rows(table, (item, roles["item"]), (labeler, roles["labeler"]))

    def tags(cell: Any) -> list[Any]:
        found = parsed(cell)
        if isinstance(found, dict):
            found = found.get("choices", found)
        if isinstance(found, str) and class_key(found) not in known:
            found = [part for part in _SEPARATORS.split(found) if part.strip()]
        return [*([] if is_empty(found) else found if isinstance(found, list) else [found])] or [
            _NONE
        ]

    ticks = pd.DataFrame({role: table.column(roles[role]) for role in ("item", "labeler")})
    ticks = ticks.assign(question=table.column(roles["label"]).map(tags), answer="yes")[kept]
    return replace(table, frame=ticks.explode("question"))


def with_placeholder(listed: Index | None) -> Index | None:
    return None if listed is None else pd.Index([*listed, _NONE], dtype=object)


def with_unticked(votes: Votes, tags: Index | None = None) -> Votes:
    """Where every answer is "yes", a box that a labeler left unticked on an item is a "no"."""
    real = np.flatnonzero(votes.classes != _NONE)
    classes = pd.Index(votes.classes[real].tolist())
    classes = classes if tags is None else extend(tags, classes, classes=True)[0]
    item, labeler, question, answer = votes.codes
    question = np.where(votes.classes == _NONE, -1, locate(classes, votes.classes, classes=True))[
        question
    ]
    if not len(classes) or len(classes) > MAX_CLASSES:
        raise InputError(
            f"The votes name {len(classes):,} tags. There must be 1 to {MAX_CLASSES:,}."
        )
    if not answer.all():
        return replace(
            votes, classes=classes, codes=votes.codes._replace(question=question.astype(np.int32))
        )
    forms, form = np.unique(item * np.int64(len(votes.labelers)) + labeler, return_inverse=True)
    ticked = np.zeros((len(forms), len(classes) + 1), dtype=bool)
    ticked[form, question] = True
    columns = (
        *np.divmod(forms.repeat(len(classes)), len(votes.labelers)),
        np.tile(np.arange(len(classes)), len(forms)),
    )
    codes = Codes(*(np.asarray(c, dtype=np.int32) for c in (*columns, ticked[:, :-1].ravel())))
    return replace(votes, classes=classes, codes=codes, columns={})
