"""The commands that make leaderboards."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from crowdstan._apps.cli.inputs import columns_from, gold_from, options_from, targets, where_from
from crowdstan._inference.base_fit import file_writer
from crowdstan._ranking.model import RankingModel
from crowdstan._reading.pairs.read import read_pairs
from crowdstan._support.files import csv_writer, write_files

_RESULTS = ("leaderboard.csv", "labelers.csv", "fit.nc", "report.html")
_READING = ("format", "labeler_per_file", "question", "records", "missing", "sheet", "encoding")
_PRINTED = 30


def run_rank(chosen: Namespace) -> None:
    names = (
        *_RESULTS,
        *["effects.csv"] * bool(chosen.controls),
        *["groups.csv"] * bool(chosen.groups),
    )
    paths = targets(chosen, names)
    reading = {name: getattr(chosen, name) for name in _READING}
    votes = read_pairs(
        chosen.votes,
        columns=columns_from(chosen),
        where=where_from(chosen),
        winners=_winners(chosen),
        **reading,
    )
    ranking = RankingModel().fit(
        votes,
        gold_from(chosen),
        method=chosen.method,
        controls=chosen.controls,
        groups=chosen.groups,
        **options_from(chosen),
    )
    board = ranking.leaderboard(scale=chosen.scale)
    print(f"{ranking}\n\n{board.head(_PRINTED).round(2).to_string()}\n")
    from crowdstan._apps.report.ranking import ranking_writer  # It imports Matplotlib.

    tables = [board, ranking.labelers]
    if chosen.controls:
        tables.append(ranking.effects)
    if chosen.groups:
        boards = {
            name: ranking.leaderboard(group=name, scale=chosen.scale) for name in ranking.groups
        }
        tables.append(pd.concat(boards, names=["group"]))
    writers: list[Callable[[Path], object]] = [csv_writer(table.reset_index()) for table in tables]
    writers[2:2] = file_writer(ranking), ranking_writer(ranking, chosen.scale)
    write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)
    print(f"Wrote {', '.join(names)} to {chosen.out}")


def _winners(chosen: Namespace) -> dict[str, str] | str | None:
    if chosen.winners in (None, ["names"]):
        return chosen.winners and "names"
    return dict(pair.rpartition("=")[::2] for pair in chosen.winners)
