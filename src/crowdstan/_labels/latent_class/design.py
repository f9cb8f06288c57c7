"""The votes of a problem as the latent class model reads them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._labels.latent_class.formula import Formula, Terms
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Array

GROUPS = "groups"  # The term of the prevalence that the argument of that name adds.


class Patterns(NamedTuple):
    """Items with the same votes, covariates and gold count once."""

    of_item: Array
    item: Array  # One of each pattern.
    first_vote: Array  # Where each pattern's votes start,
    votes: Array  # among these positions.


class Design(NamedTuple):
    """The first five have an entry for each vote."""

    labeler: Array
    question: Array  # Among those of all kinds of vote, end to end.
    label: Array  # The class that a full vote names, or -1.
    right: Array  # (vote, class)
    x: Array  # Centred covariates of accuracy,
    w: Array  # and for each item those of prevalence.

    @staticmethod
    def of(
        problem: Problem, accuracy: Terms, prevalence: Terms, questions: dict[str, int]
    ) -> "Design":
        """``questions`` holds where those of each kind of vote start."""
        _, labeler, code, answer = problem.votes.codes
        question = np.zeros(len(code), dtype=int)
        label = np.full(len(code), -1)
        right = np.zeros((len(code), problem.n_classes))
        for kind in problem.kinds:
            own = problem.is_kind(kind)
            asked = kind.asked(code[own], problem.n_classes)
            question[own] = questions[kind.key] + asked
            label[own] = answer[own] if kind.answers_are_classes else -1
            right[own] = kind.hits(problem.n_classes)[answer[own], asked]
        table = by_item(problem, prevalence.formula)
        w = np.zeros((problem.n_items, len(prevalence.names)))
        w[problem.votes.items.get_indexer(table.index)] = prevalence.centred(table)
        return Design(labeler, question, label, right, accuracy.centred(by_vote(problem)), w)

    def labeler_means(self, labelers: int) -> Array:
        return (
            pd.DataFrame(self.x)
            .groupby(self.labeler)
            .mean()
            .reindex(range(labelers), fill_value=0)
            .to_numpy()
        )

    def patterns(self, problem: Problem, *, merged: bool = True) -> Patterns:
        item, _, _, answer = problem.votes.codes
        order = np.argsort(item, kind="stable")
        counts = np.bincount(item, minlength=problem.n_items)
        of_item = np.arange(problem.n_items)
        if merged:
            alike = distinct_rows(np.column_stack([self.labeler, self.question, answer, self.x]))[1]
            order = np.lexsort((alike, item))
            known = distinct_rows(np.column_stack([problem.gold, self.w]))[1]
            each = zip(known, np.split(alike[order], counts.cumsum()[:-1]), strict=True)
            of_item = pd.factorize(pd.Series([(key, own.tobytes()) for key, own in each]))[0]
        first = np.unique(of_item, return_index=True)[1]
        votes = order[np.isin(item[order], first)]
        return Patterns(of_item, first, np.append(0, counts[first].cumsum()), votes)


def distinct_rows(values: Array) -> tuple[Array, Array]:
    """Those rows, and the position of each given one among them."""
    rows, inverse = np.unique(values, axis=0, return_inverse=True)
    return rows, inverse.ravel()


def by_vote(problem: Problem) -> pd.DataFrame:
    """The covariates, indexed by item."""
    votes = problem.votes
    items = votes.items[votes.codes.item]
    return votes.covariates.table.set_axis(items) if votes.covariates else pd.DataFrame(index=items)


def by_item(problem: Problem, formula: Formula) -> pd.DataFrame:
    """An item without votes has no covariates, and so gets their mean."""
    item = problem.votes.codes.item
    own = [name for name in formula.columns if name != GROUPS or not problem.side]
    table = by_vote(problem)[own]
    for name in own:
        levels = table[name].groupby(item).nunique(dropna=False)
        if len(varied := problem.votes.items[levels.index[levels > 1]]):
            raise InputError(
                f"The column {name!r} differs between the votes on one item, as for "
                f"{listing(varied, 3)}, but prevalence takes only covariates of items. Correct "
                "it, or move it to accuracy."
            )
    items, first = np.unique(item, return_index=True)
    table = table.iloc[first]
    if not own:
        items = np.arange(problem.n_items)
        table = pd.DataFrame(index=problem.votes.items)
    if side := problem.side:
        table = table.assign(**{GROUPS: pd.Categorical.from_codes(side.group[items], side.groups)})
    return table
