"""Whether the votes and the gold were collected in a way that can tell who is right."""

import numpy as np

from crowdstan._checks.check import Check
from crowdstan._core.problem import Problem
from crowdstan._errors import listing
from crowdstan._gold.draw import Draw
from crowdstan._types import Array
from crowdstan._votes.anonymous import ANYONE, anyone

_LEAST_OVERLAP = 0.25  # Of the items. Under it, most labelers are hardly ever compared.
_GOLD_VOTES = 10  # Per labeler and with every class among them, gold alone shows who is right.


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


def check_gold(draw: Draw, *, allowed_for: bool) -> Check:
    if draw.picked_by_class:
        finding = "The gold items seem to have been picked by class, and not at random. " + (
            "The fit allows for that, and learns nothing about prevalence from them. "
            if allowed_for
            else "That biases the prevalence, which CrowdModel() would allow for. "
        )
    else:
        sort = "easier" if draw.by_agreement > 0 else "harder"
        finding = f"The gold items are {sort} than the rest, going by how their votes agree. "
    return Check.of(
        "random_gold",
        max(draw.by_class, abs(draw.by_agreement)),
        not draw.is_random,
        finding,
        "Scores on this gold don't stand for the other items. Add gold for a random sample. If "
        "this gold is a stratified sample, or a random one that happens to hold one class, give it "
        "a column 'weight'.",
    )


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
