"""Yes/no or full questions: which buys more accuracy for the money?"""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.fitting.posing import read_task
from crowdstan._labels.models.base import LabelModel, fit_task, spec_of
from crowdstan._labels.models.crowd import CrowdModel
from crowdstan._planning.replay import curve_row
from crowdstan._reading.gold import GoldLike, read_gold
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.registry import kinds_in
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.names import locate
from crowdstan._reading.read import VotesLike, read_votes
from crowdstan._reading.votes import votes_where
from crowdstan._support.errors import (
    ConvergenceWarning,
    InputError,
    check_choice,
    check_count,
    check_positive,
)
from crowdstan._support.types import Seed


def compare_costs(
    yes_no_votes: VotesLike,
    full_votes: VotesLike,
    gold: GoldLike | None = None,
    *,
    audit: GoldLike | None = None,
    truth: GoldLike,
    costs: Mapping[str, float] | None = None,
    models: Mapping[str, LabelModel] | None = None,
    steps: int = 12,
    repeats: int = 10,
    seed: Seed = None,
) -> pd.DataFrame:
    """Accuracy against cost for each kind of question, from a pilot that asked both.

    On the items that were asked both ways, it fits growing random shares of each kind's votes
    by CAVI. The votes on gold items are always given, and cost nothing.

    Parameters
    ----------
    costs : mapping, optional
        Of one question, such as median seconds: ``{"yes-no": 3.0, "full": 4.4}``. Default 1.
    models : mapping, optional
        With the same keys. The default is :class:`CrowdModel` for both.
    steps, repeats : int
        Points per curve, and random orders to average over.

    Returns
    -------
    DataFrame
        The columns of :func:`replay`, with ``strategy`` either ``"yes-no"`` or ``"full"``, and
        ``converged`` the share of fits that did.
    """
    check_count("steps", steps)
    check_count("repeats", repeats)
    pilots = {YES_NO_KIND: read_votes(yes_no_votes), FULL_KIND: read_votes(full_votes)}
    for key in (*(costs or {}), *(models or {})):
        check_choice("kind", key, [kind.key for kind in pilots])
    for kind, votes in pilots.items():
        if kinds_in(votes.codes) != (kind,):
            raise InputError(f"The {kind.wording} votes hold the other kind. Split them by kind.")
    known = read_gold(truth, "truth", votes=pilots[FULL_KIND])
    rng = np.random.default_rng(seed)

    rows = []
    for (kind, votes), other in zip(pilots.items(), reversed(pilots.values()), strict=True):
        model = (models or {}).get(kind.key, CrowdModel())
        cost = (costs or {}).get(kind.key, 1)
        spec = spec_of(model)
        check_positive(f"The cost of {kind.key!r}", cost)
        problem = read_task(spec, votes, gold, audit=audit).problem
        both = (locate(other.items, problem.votes.items) >= 0) & (problem.gold < 0)
        if not both.any():
            raise InputError("No item without gold was asked both ways. Check that the ids match.")
        problem = problem.only(np.flatnonzero(both | (problem.gold >= 0)))
        codes = problem.votes.codes
        free = problem.gold[codes.item] >= 0
        paid = int((~free).sum())
        # Accuracy changes fastest at the start, so the steps are short there.
        counts = np.unique(np.ceil(np.linspace(0, 1, steps + 1)[1:] ** 2 * paid).astype(int))
        for _ in range(repeats):
            turn = np.full(len(free), -1)
            turn[~free] = rng.permutation(paid)
            for count in counts.tolist():
                some = replace(problem, votes=votes_where(problem.votes, turn < count))
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    fit = fit_task(LabelTask(spec, some), "cavi", 0, {})
                rows.append(curve_row(kind.key, count, count * cost, fit, known))
    return pd.DataFrame(rows).groupby(["strategy", "questions"], sort=False).mean().reset_index()
