"""Each group's mean rating or pass rate, with gold's corrections pooled over the groups."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._decisions.fay_herriot import pooled_means
from crowdstan._errors import InputError, advice, check_share, counted, listing, warn
from crowdstan._gold.gold import Gold
from crowdstan._results.leaderboard import leaderboard_table
from crowdstan._results.state import FitState
from crowdstan._types import Array, Name
from crowdstan._votes.item_tables import GroupsLike, groups_of
from crowdstan._votes.names import as_index, locate

_DRAWS = 2000
_LEAST_GOLD = 10  # In all. With fewer, the noise of one gold label can't be told.
_UNSEEN = 1.0  # Surprises that the gold is taken to have missed, as for class shares.


def leaderboard(state: FitState, by: GroupsLike, of: Name | None, level: float) -> pd.DataFrame:
    check_share("level", level)
    problem = state.problem
    worth = _worth(state, of)
    group = groups_of(problem.votes.items, by)
    size = np.bincount(group.codes)
    mean_of = sparse.csr_array((1 / size[group.codes], (group.codes, np.arange(problem.n_items))))
    expected = state.probabilities @ worth
    doubt = (state.probabilities @ worth**2 - expected**2).clip(0)
    # A group's items are themselves a sample. A small group borrows the spread of all items.
    within = mean_of @ (expected**2 + doubt) - (mean_of @ expected) ** 2
    overall = expected.var() + doubt.mean() + np.ptp(worth) ** 2 / problem.n_items
    sampling = (size * within.clip(0) + overall) / size**2

    rng = np.random.default_rng(state.run.seed)
    gold = state.gold
    unfit = gold.unfit or "there is too little gold" * (len(gold.items) < _LEAST_GOLD)
    all_gold = bool((problem.gold >= 0).all())
    draws = (mean_of @ expected)[None]
    if all_gold:
        view = "Every item is gold."
    elif unfit:
        view = f"These scores are the crowd's view, since {unfit}."
        warn(view, " They can't show a bias that labelers share. Get gold for fit.audit(n).")
    else:
        view = f"The scores are corrected by {counted(len(gold.items), 'gold label')}. "
        view += gold.drawn
        draws = _corrected(state, gold, worth, group.codes, mean_of, float(overall**0.5), rng)
    scores = draws.mean(axis=0).clip(worth.min(), worth.max())
    draws = draws + np.sqrt(sampling) * rng.standard_normal((_DRAWS, len(size)))
    table = leaderboard_table(group.names.rename("group"), scores, draws, level)
    table[["low", "high"]] = table[["low", "high"]].clip(worth.min(), worth.max())
    table.attrs |= {"checked": all_gold or not unfit, "view": view, "level": level}
    return table


def _worth(state: FitState, of: Name | None) -> Array:
    """What an item of each class adds to its group's score."""
    classes = state.problem.votes.classes
    positions = state.problem.scale.positions
    if of is None and positions is not None:
        return np.asarray(positions, dtype=float)
    if of is None:
        raise InputError(
            f"The classes {listing(classes)} have no order, so name the one whose share counts, "
            "such as ",
            advice(
                "{of}. For mean ratings, fit with {ordered}.", of=classes.tolist()[-1], ordered=True
            ),
        )
    (place,) = locate(classes, as_index([of]), classes=True)
    if place < 0:
        raise InputError(f"of={of!r} isn't among the classes: {listing(classes)}.")
    return np.asarray(np.eye(len(classes))[place])


def _corrected(
    state: FitState,
    gold: Gold,
    worth: Array,
    group: Array,
    mean_of: sparse.csr_array,
    spread: float,
    rng: np.random.Generator,
) -> Array:
    """Draws of the mean of each group's own items.

    A group's gold gives a regression estimate of it, which is unbiased but noisy. The crowd's
    view of the groups, stretched, is the prior toward which those estimates are pooled.
    """
    predicted = state.probabilities @ worth
    truth = predicted[gold.items]
    predicted[gold.items] = gold.probabilities @ worth  # As if they weren't gold.
    view = mean_of @ predicted
    own = group[gold.items]
    count = len(view)
    total = np.bincount(own, gold.weights, count)
    share = gold.weights / total[own]

    def within(values: Array) -> Array:
        return np.asarray(values - np.bincount(own, share * values, count)[own])

    guess = within(predicted[gold.items])
    trust = (guess @ within(truth) + spread**2) / (guess @ guess + spread**2)
    residuals = truth - trust * predicted[gold.items]
    direct = trust * view + np.bincount(own, share * residuals, count)

    freedom = max(len(own) - len(np.unique(own)) - 1, 0)
    noise = (np.square(within(residuals)).sum() + _UNSEEN * spread**2) / (freedom + _UNSEEN)
    # Labels are noisier in some groups. The fit's own doubt says where, and is half believed.
    doubt = mean_of @ (state.probabilities @ worth**2 - (state.probabilities @ worth) ** 2)
    relative = (1 + (doubt + 1e-12) / (doubt.mean() + 1e-12)) / 2
    unseen = np.maximum(np.bincount(own, share**2, count) - 1 / np.bincount(group), 1e-9)
    precisions = (total > 0) / (noise * relative * unseen)
    return pooled_means(direct, precisions, view, spread, _DRAWS, rng)
