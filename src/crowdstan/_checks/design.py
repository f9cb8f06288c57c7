"""Whether the votes and the gold were collected in a way that can tell who is right."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from crowdstan._checks.check import Z_LIMIT, Check
from crowdstan._checks.gold_draw import drift, gold_draw
from crowdstan._checks.thinning import excess_votes
from crowdstan._core.problem import Problem
from crowdstan._errors import listing
from crowdstan._types import Array
from crowdstan._votes.anonymous import ANYONE, anyone

_LEAST_OVERLAP = 0.25  # Of the items. Under it, most labelers are hardly ever compared.
_GOLD_VOTES = 10  # Per labeler and with every class among them, gold alone shows who is right.
_FALSE_ALARMS = 0.002  # How often random gold is taken for picked gold, by each test.
_LEAST_COVERAGE = 0.01  # A labeler on fewer items says next to nothing by staying silent.


class GoldSelection(NamedTuple):
    """How gold items differ from the rest, in sds. Neither would for a random sample."""

    by_class: float = 0.0
    by_agreement: float = 0.0
    class_limit: float = np.inf

    @property
    def picked_by_class(self) -> bool:
        return self.by_class > self.class_limit

    @property
    def is_random(self) -> bool:
        return not self.picked_by_class and abs(self.by_agreement) < -ndtri(_FALSE_ALARMS / 2)


def overlap(problem: Problem, labelers: int) -> float:
    """The share of the voted items that have at least this many labelers."""
    counts = problem.labelers_per_item
    return float((counts >= labelers).sum() / max((counts > 0).sum(), 1))


def gold_suffices(problem: Problem) -> bool:
    votes = np.bincount(
        problem.gold[problem.gold_items],
        problem.votes_per_item[problem.gold_items],
        problem.n_classes,
    )
    return bool(votes.all() and votes.sum() >= _GOLD_VOTES * problem.n_labelers)


def is_identified(problem: Problem) -> bool:
    """It takes three labelers on an item to tell who errs (Kruskal, 1977), or else gold.

    Two will do in two populations (Hui and Walter, 1980).
    """
    labelers = 2 if problem.side and len(problem.side.groups) > 1 else 3
    return overlap(problem, labelers) >= _LEAST_OVERLAP or gold_suffices(problem)


def check_overlap(problem: Problem) -> Check:
    share = overlap(problem, 2)
    return Check.of(
        "overlap",
        share,
        share < _LEAST_OVERLAP and not gold_suffices(problem),
        f"{share:.0%} of the items have votes from two labelers, so little shows who is right, "
        "and accuracy and confidence rest on the prior. Have more items labelled by three "
        "people, or add gold labels.",
    )


def check_identified(problem: Problem) -> Check:
    share = overlap(problem, 3)
    return Check.of(
        "identified",
        share,
        not is_identified(problem),
        f"{share:.0%} of the items have votes from three labelers. Where two disagree, the votes "
        "can't tell which is wrong, so the prior decides accuracy and prevalence. Add a third "
        "labeler or gold labels, give groups that differ in prevalence, or set priors that you "
        "can defend.",
    )


def gold_selection(problem: Problem) -> GoldSelection:
    """Votes that only gold items got are left out, or their labelers' tastes would seem a skew."""
    if not problem.has_gold_votes:
        return GoldSelection()
    if (excess := excess_votes(problem)).any():
        problem = problem.with_codes(problem.votes.codes.where(~excess))
    named = problem.tally.named
    is_gold = problem.gold >= 0
    total = np.einsum("ik->i", named)
    some = total > 0
    several = total > 1
    mix = named[some] / total[some, None]
    pairs = np.einsum("ik,ik->i", named, named - 1)[several] / (total * (total - 1))[several]
    weights = np.zeros(problem.n_items)
    weights[is_gold] = gold_draw(problem).weights
    by_class = float(np.abs(drift(mix, is_gold[some], weights[some & is_gold])).max())
    by_agreement = float(drift(pairs, is_gold[several], weights[several & is_gold]))

    classes = np.unique(problem.gold[problem.gold_items])
    if len(classes) == 1 and len(mix):  # Even a few such items are too many for chance.
        chance = mix[:, classes[0]].mean() ** len(problem.gold_items)
        by_class = max(by_class, -ndtri(max(chance, 1e-300) / (2 * problem.n_classes)))
    limit = -ndtri(_FALSE_ALARMS / (2 * problem.n_classes))
    return GoldSelection(by_class, by_agreement, limit)


def check_gold(selection: GoldSelection, *, allowed_for: bool) -> Check:
    if selection.picked_by_class:
        finding = "The gold items seem to have been picked by class, and not at random. " + (
            "The fit allows for that, and learns nothing about prevalence from them. "
            if allowed_for
            else "That biases the prevalence, which CrowdModel() would allow for. "
        )
    else:
        sort = "easier" if selection.by_agreement > 0 else "harder"
        finding = f"The gold items are {sort} than the rest, going by how their votes agree. "
    return Check.of(
        "random_gold",
        max(selection.by_class, abs(selection.by_agreement)),
        not selection.is_random,
        finding,
        "Scores on this gold don't stand for the other items. Add gold for a random sample. If "
        "this gold is a stratified sample, give it a column 'weight'.",
    )


def one_sided(problem: Problem) -> Array:
    """Per labeler, the class of one who votes for it or stays silent, such as a rule; or -1.

    Someone who votes one class whatever the item is no such labeler: the others' votes on
    their items are like those on any items.
    """
    found = np.full(problem.n_labelers, -1)
    if not problem.allows("silence"):
        return found
    item, labeler, _, answer = problem.votes.codes
    size = problem.n_classes
    counts = np.bincount(labeler * np.int64(size) + answer, minlength=found.size * size)
    counts = counts.reshape(-1, size)
    votes = counts.sum(axis=1)
    label = counts.argmax(axis=1)
    by_chance = (counts.sum(axis=0) / max(len(item), 1))[label] ** votes
    suspect = (counts.max(axis=1) == votes) & (by_chance < _FALSE_ALARMS / max(len(votes), 1))
    suspect &= votes >= _LEAST_COVERAGE * problem.n_items
    for j in np.flatnonzero(suspect):
        own = np.bincount(item[labeler == j], minlength=problem.n_items)
        others = problem.votes_per_item - own
        share = (problem.tally.named[:, label[j]] - own)[others > 0] / others[others > 0]
        fired = own[others > 0] > 0
        if drift(share, fired, np.ones(fired.sum())) > Z_LIMIT - 1:
            found[j] = label[j]
    return found


def check_silence(problem: Problem, sided: Array, *, allowed_for: bool) -> Check:
    names = problem.votes.labelers[sided >= 0]
    return Check.of(
        "one_sided_labelers",
        len(names),
        len(names),
        f"The labelers {listing(names)} vote for one class or stay silent, as rules do. ",
        "Their silence was read as a 'no' for that class. Gold labels would show how well it works."
        if allowed_for
        else "This model ignores silence, and so learns nothing from them. Use CrowdModel().",
        grave=not allowed_for,
    )


def check_anonymous(problem: Problem) -> list[Check]:
    """Nothing, where every vote has its labeler."""
    share = (problem.votes.codes.labeler == anyone(problem.votes.labelers)).mean()
    note = (
        f"{share:.0%} of the votes name no labeler, so they share one, {ANYONE!r}. The fit can't "
        "tell good labelers from bad among them, or see one person's repeats, and it takes each "
        "such vote for an independent one by an average labeler."
    )
    return [Check("anonymous_votes", float(share), note=note)] if share else []
