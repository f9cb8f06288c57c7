"""Whether the votes and the gold were collected in a way that can tell who is right."""

import numpy as np

from crowdstan._auditing.audit import AUDIT_TO_CHECK, Audit
from crowdstan._auditing.balance import Imbalance
from crowdstan._labels.checks.check import Check, Criterion
from crowdstan._reading.anonymous import ANYONE, anyone
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import listing
from crowdstan._support.types import Array

ONE_LABELER = "No item has a second labeler, so only an audit can check these labels."
_LEAST_OVERLAP = 0.25  # Of the items. Under it, most labelers are hardly ever compared.
_GOLD_VOTES = 10  # Per labeler and with every class among them, gold alone shows who is right.

_OVERLAP = Criterion(
    "overlap",
    "The share of the items that have votes from two labelers",
    f"It is under {_LEAST_OVERLAP}, and too few labels are known.",
)
_IDENTIFIED = Criterion(
    "identified",
    "The share of the items with as many labelers as the model needs, which is usually three",
    f"It is under {_LEAST_OVERLAP}, and neither known labels nor groups identify the model.",
)
_BALANCE = Criterion(
    "random_gold",
    "The largest gap between the audit and the other items, in standard errors",
    "It is beyond chance, in the votes, the groups or the times.",
)
_RULES = Criterion(
    "one_sided_labelers",
    "The number of labelers who name one class or abstain",
    f"There is one, unless a robust fit has an audit of {AUDIT_TO_CHECK} items.",
)
_ANONYMOUS = Criterion(
    "anonymous_votes",
    "The share of the votes that name no labeler",
    "Never.",
)


def share_with_labelers(problem: Problem, labelers: int) -> float:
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


def labelers_to_identify(problem: Problem) -> int:
    """Three on an item (Kruskal, 1977), or two in two populations (Hui and Walter, 1980)."""
    return 2 if problem.side and len(problem.side.groups) > 1 else 3


def is_identified(problem: Problem, labelers: int = 0) -> bool:
    """Whether the votes or the gold can tell who errs, where that takes so many labelers."""
    share = share_with_labelers(problem, labelers or labelers_to_identify(problem))
    return share >= _LEAST_OVERLAP or gold_suffices(problem)


def check_overlap(problem: Problem) -> Check:
    share = share_with_labelers(problem, 2)
    advice = (
        f"{share:.0%} of the items have votes from two labelers, so little shows who is right, "
        "and accuracy and confidence rest on the prior. Have more items labelled by three "
        "people, or draw an audit."
    )
    failed = share < _LEAST_OVERLAP and not gold_suffices(problem)
    return _OVERLAP.result(share, failed, advice if share else ONE_LABELER)


def check_identified(problem: Problem, labelers: int = 0) -> Check:
    """``labelers`` is how many an item needs, for a model that differs from Dawid-Skene in that."""
    needed = labelers or 3
    share = share_with_labelers(problem, needed)
    return _IDENTIFIED.result(
        share,
        # With less overlap still, the check of overlap says it all.
        not is_identified(problem, labelers) and share_with_labelers(problem, 2) >= _LEAST_OVERLAP,
        f"{share:.0%} of the items have votes from {needed} labelers. With fewer, the votes can't "
        "tell who is wrong, so the prior decides accuracy and prevalence. Add a labeler or an "
        "audit, give groups that differ in prevalence, or set priors that you can defend.",
    )


def check_balance(found: Imbalance, audit: Audit) -> Check:
    return _BALANCE.result(found.z, found.trait, audit.note)


def check_silence(problem: Problem, rule_class: Array, *, allowed_for: bool) -> Check:
    names = problem.votes.labelers[rule_class >= 0]
    return _RULES.result(
        len(names),
        len(names),
        f"The labelers {listing(names)} name one class or abstain, as keyword rules do. ",
        "Abstaining counts as a 'no' for that class. Check that with an audit."
        if allowed_for
        else "This model ignores abstentions, and so learns nothing from them. Use CrowdModel().",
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
    return [Check(_ANONYMOUS, float(share), note=note)] if share else []
