"""All that needs the fit of a ranking. The page and the downloads come from the same one."""

import warnings
from pathlib import Path

from crowdstan._apps.serve.advice import Outlook
from crowdstan._apps.serve.database import Snapshot
from crowdstan._apps.serve.learning import ITEMS, QUESTIONS
from crowdstan._apps.serve.people import EVERYBODY
from crowdstan._apps.serve.plan import Plan
from crowdstan._apps.serve.results import Estimates
from crowdstan._ranking.design import design_findings
from crowdstan._ranking.model import RankingFit, RankingModel
from crowdstan._ranking.result import headline, least_sure_neighbours
from crowdstan._reading.files.store import VOTES, votes_table
from crowdstan._reading.pairs.pairs import no_pairs
from crowdstan._support.files import csv_text

_MOST_SHOWN = 100  # Systems.
_SURE_AT_ANY_LOOK = 0.99  # Higher than the headline's, since the page looks after every answer.
_AS_GOLD = (
    "The scores are the view of people like these. To check model judges by them, download the "
    "votes and run: crowdstan rank judges.csv --gold votes.csv"
)


def estimates(store: Snapshot, plan: Plan) -> Estimates:
    ranking = _fitted(store, plan)
    board = ranking.leaderboard()
    decision = headline(ranking)
    done = store.table(QUESTIONS).query("state != 'open'")["labeler"].value_counts()
    comparisons = len(store.table(ITEMS))
    able = frozenset(n for n in store.table(EVERYBODY)["name"] if done.get(n, 0) < comparisons)
    is_sure = least_sure_neighbours(ranking) >= _SURE_AT_ANY_LOOK
    why = "The order of all the systems is sure."
    figures = {
        "votes": len(ranking.votes),
        "verdict": " ".join([decision, *design_findings(ranking.votes, no_pairs())]),
        "systems": len(board),
        "leaderboard": board.head(_MOST_SHOWN).reset_index().to_dict("records"),
    }
    quality = ranking.labelers[["flag"]].to_dict("index")
    return Estimates(
        figures,
        quality,
        Outlook(frozenset() if is_sure else able, not able, True, decision, why=why),
    )


def leaderboard_text(store: Snapshot, plan: Plan, images: Path | None) -> str:
    return csv_text(_fitted(store, plan).leaderboard().reset_index(), mark=True)


def report_text(store: Snapshot, plan: Plan, images: Path | None) -> str:
    from crowdstan._apps.report.ranking import ranking_html  # It imports Matplotlib.

    return ranking_html(_fitted(store, plan), by_people=_AS_GOLD)


def _fitted(store: Snapshot, plan: Plan) -> RankingFit:
    votes = votes_table(store.table(VOTES), store.classes).dropna(subset="winner")
    with warnings.catch_warnings(action="ignore"):  # The report has them.
        return RankingModel().fit(votes, method="cavi", seed=plan.seed)
