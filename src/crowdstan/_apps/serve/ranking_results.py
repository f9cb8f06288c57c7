"""All that needs the fit of a ranking. The page and the downloads come from the same one."""

import warnings
from pathlib import Path

from crowdstan._apps.serve.advice import Outlook
from crowdstan._apps.serve.database import Snapshot
from crowdstan._apps.serve.learning import ITEMS, QUESTIONS
from crowdstan._apps.serve.people import EVERYBODY
from crowdstan._apps.serve.plan import Plan
from crowdstan._apps.serve.results import Estimates
from crowdstan._ranking.model import RankingFit, RankingModel
from crowdstan._ranking.result import headline
from crowdstan._reading.files.store import VOTES, votes_table
from crowdstan._support.files import csv_text

_MOST_SHOWN = 100  # Systems.


def estimates(store: Snapshot, plan: Plan) -> Estimates:
    ranking = _fitted(store, plan)
    board = ranking.leaderboard()
    decision = headline(ranking)
    done = store.table(QUESTIONS).query("state != 'open'")["labeler"].value_counts()
    comparisons = len(store.table(ITEMS))
    useful = frozenset(n for n in store.table(EVERYBODY)["name"] if done.get(n, 0) < comparisons)
    figures = {
        "votes": len(ranking.votes),
        "verdict": decision,
        "systems": len(board),
        "leaderboard": board.head(_MOST_SHOWN).reset_index().to_dict("records"),
    }
    quality = ranking.labelers[["flag"]].to_dict("index")
    return Estimates(figures, quality, Outlook(useful, not useful, True, decision))


def leaderboard_text(store: Snapshot, plan: Plan, images: Path | None) -> str:
    return csv_text(_fitted(store, plan).leaderboard().reset_index(), mark=True)


def report_text(store: Snapshot, plan: Plan, images: Path | None) -> str:
    from crowdstan._apps.report.ranking import ranking_html  # It imports Matplotlib.

    return ranking_html(_fitted(store, plan))


def _fitted(store: Snapshot, plan: Plan) -> RankingFit:
    votes = votes_table(store.table(VOTES)).dropna(subset="winner")
    with warnings.catch_warnings(action="ignore"):  # The report has them.
        return RankingModel().fit(votes, method="cavi", seed=plan.seed)
