"""The commands that make leaderboards."""

from argparse import Namespace

from crowdstan._base_fit import file_writer
from crowdstan._cli.inputs import columns_from, gold_from, options_from, targets
from crowdstan._files import csv_writer, write_files
from crowdstan._models.ranking import RankingModel
from crowdstan._votes.pairs.read import read_pairs

_RESULTS = ("leaderboard.csv", "labelers.csv", "fit.nc", "report.html")
_READING = ("labeler_per_file", "question", "missing", "sheet", "encoding")
_PRINTED = 30


def run_rank(chosen: Namespace) -> None:
    paths = targets(chosen, _RESULTS)
    reading = {name: getattr(chosen, name) for name in _READING}
    votes = read_pairs(chosen.votes, columns=columns_from(chosen), **reading)
    gold = gold_from(chosen)
    ranking = RankingModel().fit(votes, gold, method=chosen.method, **options_from(chosen))
    board = ranking.leaderboard()
    print(f"{ranking}\n\n{board.head(_PRINTED).round(2).to_string()}\n")
    from crowdstan._report.ranking import ranking_writer  # It imports Matplotlib.

    tables = (csv_writer(table.reset_index()) for table in (board, ranking.labelers))
    writers = (*tables, file_writer(ranking), ranking_writer(ranking))
    write_files(dict(zip(paths, writers, strict=True)), overwrite=chosen.force)
    print(f"Wrote {', '.join(_RESULTS)} to {chosen.out}")
