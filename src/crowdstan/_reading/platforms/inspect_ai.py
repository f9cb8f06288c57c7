"""Inspect AI's logs. Each scorer is a labeler, and each epoch of a sample is an item."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from crowdstan._reading.platforms.export import choose_question
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import VOID, Table
from crowdstan._support.errors import InputError, advice, listing

# As its own metrics count them.
_VALUES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def detect(table: Table) -> bool:
    return "samples" in table.headers and bool(_evaluation(table))


def convert(table: Table, how: Reading) -> Table:
    task, model = (_evaluation(table)[key] for key in ("task", "model"))
    rows = [
        {
            "item": f"{task} | {sample['id']} | {model} | {sample['epoch']}",
            "labeler": scorer,
            "label": value,
            "system": model,
            "prompt": f"{task} | {sample['id']}",
            "log": table.name,
            VOID: "invalidated" if sample.get("invalidation") else None,
        }
        for sample in table.frame["samples"].iloc[0]
        for scorer, value in _values(sample)
    ]
    frame = pd.DataFrame(rows, dtype=object)
    scored = frame.dropna(subset="label")
    scorers = scored["labeler"].unique().tolist()
    letters = scored["label"].map(lambda value: isinstance(value, str)).groupby(scored["labeler"])
    if how.question is not None:
        frame = frame[
            frame["labeler"].isin(["", choose_question(scorers, how.question, table.origin)])
        ]
    elif letters.any().nunique() > 1:
        raise InputError(
            f"{table.origin}: some of the scorers {listing(scorers)} give letters and others ",
            advice("numbers. Pick one, as with {question}.", question=scorers[0]),
        )
    roles = {"system": "system", "prompt": "prompt"}
    return replace(table, frame=frame, records=None, roles=roles, values=dict(_VALUES))


def _evaluation(table: Table) -> dict[str, Any]:
    """A zipped log has it in its header, or in its journal until the run has ended."""
    (log,) = table.records if table.records and len(table.records) == 1 else [{}]
    for header in (log, log.get("header"), (log.get("_journal") or [None])[0]):
        if isinstance(header, dict) and isinstance(about := header.get("eval"), dict):
            return about
    return {}


def _values(sample: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """A sample that failed or has no score gets a row without a vote, and so counts as missing."""
    if sample.get("error") or not sample.get("scores"):
        yield "", None
        return
    for scorer, score in sample["scores"].items():
        if isinstance(value := score.get("value"), dict):
            yield from ((f"{scorer}: {key}", own) for key, own in value.items())
        else:
            yield scorer, value
