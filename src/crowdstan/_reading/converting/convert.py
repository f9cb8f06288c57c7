"""The sources' rows to one set of votes."""

import itertools
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._reading.converting.rows import PER_VOTE, votes_from_rows
from crowdstan._reading.converting.tags import as_ticks, with_placeholder, with_unticked
from crowdstan._reading.converting.where import Filter
from crowdstan._reading.gold import gold_from_table
from crowdstan._reading.headers import ROLES
from crowdstan._reading.merge import joined
from crowdstan._reading.names import extend, index_of, kept_apart, locate
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.schema import Schema
from crowdstan._reading.table import Table
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import warn

_ROW = "position among the votes"


def convert(schemas: list[Schema], how: Reading) -> Votes:
    if len(schemas) == 1:
        votes = _votes_in(schemas[0], how)
    else:
        parts = [_votes_in(schema, replace(how, repeats="all")) for schema in schemas]
        # Converting them again sorts the names, and applies the rule for repeats across files.
        classes = None if how.classes is None else parts[0].classes
        again = replace(how, classes=classes, repeats="all" if how.tags else how.repeats, where={})
        votes = converted_again(joined(parts), again)
        dropped = sum((Counter(part.dropped) for part in (*parts, votes)), Counter[str]())
        skipped = tuple(itertools.chain.from_iterable(part.skipped for part in parts))
        votes = replace(votes, dropped=dict(dropped), skipped=skipped)
    votes = replace(votes, read_as=tuple(map(str, schemas)))
    tables = [schema.table for schema in schemas]
    for listed in (table.items for table in tables if table.items is not None):
        votes = replace(votes, items=extend(votes.items, listed)[0])
    marks = [table.gold for table in tables if table.gold is not None and len(table.gold)]
    if how.tags:
        if marks:
            warn(f"{tables[0].origin}: its gold marks were left out. Give them as gold.")
        return with_unticked(votes) if len(votes) else votes
    if not marks:
        return votes
    origin = f"The gold marks of {tables[0].origin}"
    table = Table(pd.concat(marks), origin, tables[0].from_text, apart=how.apart)
    return replace(votes, gold=gold_from_table(table, marks=True))


def converted_again(votes: Votes, how: Reading) -> Votes:
    """Votes that have been read, under other classes, conditions or rules."""
    how = Reading(
        classes=how.classes,
        known=votes.classes[locate(index_of(how.missing or ()), votes.classes, classes=True) < 0],
        where=how.where,
        repeats=how.repeats,
        missing=how.missing,
        scale=how.scale,
        apart=how.apart or kept_apart(votes.classes),
    )
    frame = votes.to_frame().assign(**{_ROW: np.arange(len(votes))})
    roles: dict[str, Hashable] = {r: r for r in (*ROLES, "score", *PER_VOTE) if r in frame}
    if how.scale and "score" not in roles:
        roles["score"] = roles.pop("answer", None) or roles.pop("label")
    rows = Filter(how.where)
    table = rows.kept(Table(frame, "The votes table", apart=how.apart), how.where)
    rows.check()
    again = votes_from_rows(table, roles, replace(how, scale=how.scale or votes.scale))
    assert again.covariates
    used = np.isin(np.arange(len(votes)), again.covariates.table[_ROW])
    again = replace(again, covariates=votes.covariates and votes.covariates.where(used))
    kept = ("gold", "read_as", "skipped", "about", "other_columns", "values")
    return replace(again, **{name: getattr(votes, name) for name in kept})


def _votes_in(schema: Schema, how: Reading) -> Votes:
    table, roles, *_ = schema
    if how.tags and "answer" not in roles:
        table = as_ticks(table, roles, how.classes)
        how = replace(how, classes=with_placeholder(how.classes), repeats="all")
        roles = {role: role for role in map(str, table.headers)}
    return votes_from_rows(table, roles, how)
