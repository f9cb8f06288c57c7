"""From the user's arguments to the problem that is fitted, or predicted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._labels.fitting.state import FitState
from crowdstan._reading.covariates import Covariates
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.grades import class_positions, refuse_slider, without_strays
from crowdstan._reading.item_tables import GroupsLike, groups_of, rows_for
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.registry import kinds_in
from crowdstan._reading.matched_gold import match_gold
from crowdstan._reading.names import extend, locate
from crowdstan._reading.problem import Problem
from crowdstan._reading.read import VotesLike, read_like, read_votes
from crowdstan._reading.scores import binned, check_guessed_scale
from crowdstan._reading.side.tables import SideTables
from crowdstan._reading.votes import Votes, with_classes
from crowdstan._support.errors import InputError, advice, counted, warn
from crowdstan._support.types import Series, as_index

_MANY_CLASSES = 50  # More classes with fewer votes are likelier to be ids.
_VOTES_PER_CLASS = 3


def check_kinds(spec: LabelSpec, votes: Votes) -> None:
    for kind in kinds_in(votes.codes, spec.kinds):
        if kind not in spec.kinds:
            own = spec.kinds[0]
            if own.on_scale:
                raise InputError(
                    f"An ordered model reads ratings, and these are {kind.wording} votes."
                )
            raise InputError(
                f"{spec.name} reads {own.wording} votes (columns item, labeler, {own.columns}), "
                f"but there are {kind.wording} votes. YesNoModel reads yes/no votes, "
                "DawidSkeneModel full ones, and CrowdModel those and scores."
            )


def usable_votes(spec: LabelSpec, votes: Votes) -> Votes:
    """The first votes that a model is given, which settle its classes."""
    check_kinds(spec, votes)
    votes = _with_used_covariates(spec, votes)
    if spec.kinds[0].on_scale:
        return without_strays(votes)
    refuse_slider(votes)
    return votes


def _with_used_covariates(spec: LabelSpec, votes: Votes) -> Votes:
    """Other columns may be private, so no fit holds them."""
    given = votes.covariates or Covariates(pd.DataFrame())
    return replace(votes, covariates=given.only(spec.covariates) if spec.covariates else None)


def read_task(
    spec: LabelSpec,
    votes: VotesLike,
    gold: GoldLike | None,
    tables: SideTables | None = None,
    clusters: GroupsLike | None = None,
    audit: GoldLike | None = None,
) -> LabelTask:
    read = read_like(votes, None, every_column=True) if spec.covariates else read_votes(votes)
    if not len(read):
        raise InputError("There are no votes to fit. Planner can choose the first questions.")
    read = usable_votes(spec, read)
    task = pose(spec, read, gold, kinds_in(read.codes, spec.kinds), tables, audit)
    problem = task.problem
    if not problem.kinds[0].on_scale and problem.n_classes > max(
        _MANY_CLASSES, len(read) / _VOTES_PER_CLASS
    ):
        warn(
            f"{counted(len(read), 'vote')} name {problem.n_classes:,} classes. ",
            advice("If that column holds ids or free text, name the right one with {columns}."),
        )
    clusters = _prompts(problem.votes) if clusters is None else clusters
    if clusters is None:
        return task
    found = groups_of(problem.votes.items, clusters, read, "cluster")
    if len(found.names) < 2:
        raise InputError(
            "All items are in one cluster, so nothing shows how much clusters differ. Give each "
            "item's own prompt, conversation or document."
        )
    return replace(task, problem=replace(problem, clusters=found.codes))


def _prompts(votes: Votes) -> Series | None:
    """Those that came with the votes. An item without one is a cluster of its own."""
    if votes.about is None or "prompt" not in votes.about or votes.about["prompt"].nunique() < 2:
        return None
    prompt = np.append(pd.factorize(votes.about["prompt"])[0], -1)
    prompt = prompt[locate(votes.about.index, votes.items)]
    return pd.Series(
        np.where(prompt < 0, -1 - np.arange(len(prompt)), prompt), votes.items.rename("item")
    )


def pose(
    spec: LabelSpec,
    votes: Votes,
    gold: GoldLike | None,
    kinds: tuple[VoteKind, ...],
    tables: SideTables | None,
    audit: GoldLike | None = None,
) -> LabelTask:
    if tables and spec.item_priors is None:
        raise InputError(f"{spec.name} takes no features, classifier or groups. Use CrowdModel.")
    if tables and not spec.takes_features and (tables.features or tables.probabilities is not None):
        raise InputError(
            f"{spec.name} takes groups, but no features or classifier. Use CrowdModel."
        )
    if tables and spec.takes_features and spec.settings["class_prior"] != 1:
        raise InputError("class_prior has no part in a fit with features, a classifier or groups.")
    if tables:
        tables.check_against(votes)
    if tables and tables.features and len(votes):  # Before the features' own items join.
        rows_for(votes.items[np.unique(votes.codes.item)], tables.features[1], "features")
    votes = replace(votes, items=tables.with_items(votes.items)) if tables else votes
    votes, codes, design, ratings = match_gold(votes, gold, audit, on_scale=kinds[0].on_scale)
    check_guessed_scale(votes)
    votes = binned(votes)
    scale = kinds[0].scale(lambda: class_positions(votes))
    design = design._replace(by_class=spec.gold_by_class)
    problem = Problem(votes, codes, kinds, scale=scale, design=design, gold_ratings=ratings)
    if tables is None:
        return LabelTask(spec.for_problem(problem), problem)
    encoder = SideEncoder.learn(tables, votes.classes)
    problem = replace(problem, side=encoder.side(tables, votes.items, votes.classes))
    return LabelTask(spec.for_problem(problem), problem, encoder=replace(encoder, tables=tables))


def pose_new(state: FitState, votes: VotesLike | None, tables: SideTables | None) -> Problem:
    """Other items, in the classes and with the side information of a fit."""
    fitted = state.problem
    known = fitted.votes
    if votes is None and not (tables and len(tables.with_items(known.items[:0]))):
        raise InputError("There is nothing to predict from. Give votes, features or both.")
    if votes is None:
        new = Votes(as_index([]), as_index([]), known.classes, Codes.empty())
    else:
        new = read_like(votes, known.classes, every_column=bool(state.spec.covariates))
        new = binned(with_classes(new, known.classes), known)
        if not len(new):
            raise InputError("There are no votes to predict from: no row has an answer.")
        new = _with_used_covariates(state.spec, new)
        # A rule that abstains throughout still says something.
        rules = known.labelers[state.adjustments.rule_classes >= 0]
        new = replace(new, labelers=extend(new.labelers, rules)[0])
    if tables:
        tables.check_against(new)
        new = replace(new, items=tables.with_items(new.items))
    side = state.encoder.for_new_items(tables, new.items, known, fitted.side)
    kinds = kinds_in(new.codes, state.spec.kinds) or fitted.kinds
    if strange := [kind.wording for kind in kinds if kind not in state.newcomer]:
        raise InputError(f"{state.run.model} can't read {strange[0]} votes. Use CrowdModel.")
    return Problem(new, np.full(len(new.items), -1), kinds, side, fitted.scale)
