"""Leave gold items as few votes as the other items have.

A cascade or a planner has every labeler judge the gold, and only a few judge each other item.
What is learned from all those votes together can be far from true of a few of them.
"""

import numpy as np
import pandas as pd

from crowdstan._core.fingerprints import scrambled
from crowdstan._core.problem import Problem
from crowdstan._gold.weights import drift
from crowdstan._kinds.codes import question_keys
from crowdstan._types import Array

_MORE_VOTES = 3  # Sds of a random draw's mean. Gold with fewer extra votes is left whole.
_KEYS = ["item", "labeler", "question"]  # A question's repeats stay or go together.


def excess_votes(problem: Problem) -> Array:
    """Which votes to drop. A vote's own answer plays no part in that.

    Each gold item keeps as many questions as its twin was asked, and the same ones where it can.
    """
    excess = np.zeros(len(problem.votes), dtype=bool)
    if not _gold_has_more_votes(problem):
        return excess
    lots = problem.fingerprints
    twins = _twins(problem, lots)
    wanted = twins.merge(_questions(problem, twins["item"]).drop_duplicates())
    wanted = wanted.assign(item=wanted["gold"])[_KEYS]

    votes = _questions(problem, twins["gold"])
    asked = votes.drop_duplicates()
    unwanted = ~_among(asked, wanted)
    question = pd.factorize(question_keys(*problem.votes.codes[1:3]))[0]
    of_question = np.bincount(question, lots[problem.votes.codes.item])[question]
    lot = scrambled(lots[asked["item"]] + of_question[asked.index])
    asked = asked.iloc[np.lexsort((lot, unwanted))]
    room = np.bincount(wanted["item"], minlength=problem.n_items)
    dropped = asked[asked.groupby("item").cumcount() >= room[asked["item"]]]
    excess[votes.index] = _among(votes, dropped)
    return excess


def _gold_has_more_votes(problem: Problem) -> bool:
    voted = problem.votes_per_item > 0
    is_gold = problem.gold[voted] >= 0
    return bool(drift(problem.votes_per_item[voted], is_gold, np.ones(is_gold.sum())) > _MORE_VOTES)


def _twins(problem: Problem, lots: Array) -> pd.DataFrame:
    """Each gold item, with the other item that is at the same quantile by number of votes."""
    order = np.lexsort((lots, problem.votes_per_item))
    order = order[problem.votes_per_item[order] > 0]
    gold = order[problem.gold[order] >= 0]
    others = order[problem.gold[order] < 0]
    quantiles = (np.arange(len(gold)) + 0.5) / len(gold)
    return pd.DataFrame({"gold": gold, "item": others[(quantiles * len(others)).astype(int)]})


def _questions(problem: Problem, items: "pd.Series[int]") -> pd.DataFrame:
    """A row for each vote on these items, under the vote's position."""
    codes = problem.votes.codes
    rows = np.flatnonzero(np.isin(codes.item, items))
    return pd.DataFrame(codes.where(rows)._asdict(), rows)[_KEYS]


def _among(these: pd.DataFrame, those: pd.DataFrame) -> Array:
    return pd.MultiIndex.from_frame(these).isin(pd.MultiIndex.from_frame(those))
