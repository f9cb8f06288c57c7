"""From each labeler's raw scores to the bins that models read.

A labeler's scores are shifted and scaled to the mean and sd of the crowd's on the same items,
which test theory calls linear equating. Each side of the midpoint is then cut in thirds.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdstan._reading.kinds.codes import question_keys
from crowdstan._reading.kinds.score import PER_SIDE, SCORE_KIND, SECOND_CLASS
from crowdstan._reading.names import locate
from crowdstan._reading.votes import Votes, with_classes
from crowdstan._support.errors import InputError, advice, listing, warn
from crowdstan._support.types import Array, Index, as_index

_PRIOR_SCORES = 5  # With so many scores, a labeler is moved halfway to the crowd.
SURELY_PROBABILITIES = 20  # So many scores from 0 to 1 aren't the low end of a longer scale.
_TINY = 1e-12


class Scoring(NamedTuple):
    """What some votes show of the scale. A position is a score's place on it, from -1 to 1."""

    scale: tuple[float, float]
    labelers: Index
    shift: Array  # These two have an entry per labeler, and a last one for a newcomer.
    slope: Array
    edges: Array  # Of the bins, as distances from the midpoint: below it, and above it.

    @staticmethod
    def of(votes: Votes) -> "Scoring":
        own = SCORE_KIND.owns(votes.codes.question)
        item, labeler, question, _ = votes.codes.where(own)
        scale = scale_of(votes)
        position = _position(votes.columns["score"][own], scale)
        asked = np.unique(question_keys(item, question), return_inverse=True)[1]
        shift, slope = _equating(position, labeler, asked, len(votes.labelers) + 1)
        equated = (shift[labeler] + slope[labeler] * position)[position != 0].round(9)
        edges = np.stack([_thirds(-equated[equated < 0]), _thirds(equated[equated > 0])])
        return Scoring(scale, votes.labelers, shift, slope, edges)

    def bins(self, scores: Array, labelers: Array) -> Array:
        """A score on the midpoint is taken for "I can't tell", whoever gives it."""
        position = _position(scores, self.scale)
        equated = (self.shift[labelers] + self.slope[labelers] * position).round(9) * (
            position != 0
        )
        strength = 1 + (np.abs(equated)[:, None] > self.edges[(equated > 0) * 1]).sum(axis=1)
        return np.asarray(PER_SIDE + np.sign(equated) * strength, dtype=np.int32)


class RawScores(NamedTuple):
    """An entry per score."""

    item: Array
    labeler: Array
    about: Array  # The class that a high score favours.
    score: Array


def raw_scores(votes: Votes, items: Array | None = None) -> RawScores:
    """Those of binned votes, on all items or on the marked ones."""
    own = SCORE_KIND.owns(votes.codes.question)
    if items is not None and own.any():
        own &= items[votes.codes.item]
    item, labeler, question, _ = votes.codes.where(own)
    about = np.where(question == SECOND_CLASS, 1, question - SECOND_CLASS - 1)
    return RawScores(
        item, labeler, about, votes.columns["score"][own] if own.any() else np.zeros(0)
    )


def has_scores(votes: Votes) -> bool:
    return "score" in votes.columns and bool(SCORE_KIND.owns(votes.codes.question).any())


def scorers_among(votes: Votes) -> tuple[Array, Array]:
    """Per labeler: whether they have given scores, and whether they have given other votes."""
    scored = SCORE_KIND.owns(votes.codes.question)
    size = len(votes.labelers)
    scores = np.bincount(votes.codes.labeler[scored], minlength=size)
    return scores > 0, np.bincount(votes.codes.labeler, minlength=size) > scores


def score_questions(about: Array, classes: int) -> Array:
    """The codes of the questions that ask for a score of these classes."""
    return np.asarray(SECOND_CLASS + (about + 1) * (classes != 2))


def scale_of(votes: Votes) -> tuple[float, float]:
    """The user's, or else the simplest that holds the scores."""
    if votes.scale:
        return votes.scale
    scores = _scores(votes)
    low = float(scores.min())
    high = float(scores.max())
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    if low < 0 < high:
        return -max(-low, high), max(-low, high)
    return low, high


def with_score_classes(votes: Votes, gold: Index) -> Votes:
    """Scores that name no class take the gold's, in sorted order, or else 0 and 1."""
    if len(votes.classes) or not has_scores(votes):
        return votes
    classes = gold
    if len(gold) < 2:
        classes = as_index([False, True] if gold.dtype == bool else [0, 1])
        classes = gold if (locate(classes, gold, classes=True) < 0).any() else classes
    return with_classes(votes, classes)


def binned(votes: Votes, fitted: Votes | None = None) -> Votes:
    """With each score's bin as its answer, by the scale of the ``fitted`` votes or of these."""
    if not has_scores(votes):
        return votes
    votes = with_score_classes(votes, as_index([]))
    known = fitted if fitted is not None and has_scores(fitted) else None
    if known is not None:
        check_same_scale(votes, known)
    votes = _with_checked_questions(votes, scale_of(known or votes))
    scoring = Scoring.of(known or votes)
    own = SCORE_KIND.owns(votes.codes.question)
    labelers = locate(scoring.labelers, votes.labelers)[votes.codes.labeler[own]]
    answer = votes.codes.answer.copy()
    answer[own] = scoring.bins(votes.columns["score"][own], labelers)
    return replace(votes, codes=votes.codes._replace(answer=answer))


def check_guessed_scale(votes: Votes) -> None:
    """A wrong midpoint turns most scores toward one class, so a doubtful guess is refused."""
    if has_scores(votes) and not votes.scale and (scale := scale_of(votes)) != (0, 1):
        _refuse_doubtful(_scores(votes), scale)
        warn(
            f"The scores are taken to run from {scale[0]:g} to {scale[1]:g}, so that "
            f"{sum(scale) / 2:g} favours no class. ",
            advice("To say so, or to correct it, read the votes with {scale}.", scale=scale),
        )


def fixed_scale(known: Votes) -> tuple[float, float] | None:
    """The one that further scores must keep to. A mere guess from a range can be exceeded."""
    if known.scale or not has_scores(known):
        return known.scale
    sure = scale_of(known) == (0, 1) and len(_scores(known)) >= SURELY_PROBABILITIES
    return (0, 1) if sure else None


def check_same_scale(new: Votes, known: Votes) -> None:
    if not has_scores(new) or not (scale := fixed_scale(known)):
        return
    low, high = scale
    earlier = f"the earlier scores run from {low:g} to {high:g}. Bring them to one scale."
    if new.scale not in (None, (low, high)):
        raise InputError(f"These scores have the scale {new.scale}, but {earlier}")
    scores = new.columns["score"]
    if len(outside := np.flatnonzero((scores < low) | (scores > high))):
        item, labeler = new.codes.where(outside[:1])[:2]
        raise InputError(
            f"Labeler {listing(new.labelers[labeler])} gives item {listing(new.items[item])} the "
            f"score {scores[outside[0]]:g}, but {earlier}"
        )


def _refuse_doubtful(scores: Array, scale: tuple[float, float]) -> None:
    values = np.unique(scores)
    sides = [values[values < sum(scale) / 2], values[values > sum(scale) / 2]]
    lone, rest = sorted(sides, key=len)
    ask = advice("read the votes with {scale}, the lowest and the highest possible score.")
    if values[0] < 0 and values[-1] <= 0:
        raise InputError(
            "No score is above 0, so it is unclear which score favours no class. If they are "
            "log-probabilities, give their exponentials. Otherwise ",
            ask,
        )
    if len(scores) >= SURELY_PROBABILITIES and len(lone) == 1 and len(rest) > 2:
        raise InputError(
            f"The score {lone[0]:g} lies apart from the others, which run from {rest[0]:g} to "
            f"{rest[-1]:g}. If it stands for no answer, leave those rows out. Otherwise ",
            ask,
        )


def _with_checked_questions(votes: Votes, scale: tuple[float, float]) -> Votes:
    """With two classes, a score for the first is mirrored into one for the second."""
    question = votes.codes.question
    if len(votes.classes) != 2:
        if (question == SECOND_CLASS).any():
            raise InputError(
                "A score without a question favours the second of two classes, but the classes are "
                f"{listing(votes.classes)}. Give the scores a column 'question' that names each "
                "one's class, or ",
                advice("list two with {classes}, the one that high scores favour last."),
            )
        return votes
    scores = votes.columns["score"]
    mirrored = np.where(question == SECOND_CLASS + 1, sum(scale) - scores, scores)
    question = np.where(SCORE_KIND.owns(question), np.int32(SECOND_CLASS), question)
    columns = votes.columns | {"score": mirrored}
    return replace(votes, codes=votes.codes._replace(question=question), columns=columns)


def _scores(votes: Votes) -> Array:
    return np.asarray(votes.columns["score"][SCORE_KIND.owns(votes.codes.question)])


def _position(scores: Array, scale: tuple[float, float]) -> Array:
    low, high = scale
    return np.asarray(((2 * scores - low - high) / max(high - low, _TINY)).round(12))


def _equating(position: Array, labeler: Array, asked: Array, size: int) -> tuple[Array, Array]:
    """Each labeler's shift and slope. One who hardly varies has little weight in the crowd's."""
    count = np.bincount(labeler, minlength=size)

    def by_labeler(values: Array) -> Array:
        return np.asarray(np.bincount(labeler, values, size) / np.maximum(count, 1))

    mean = by_labeler(position)
    variance = by_labeler((position - mean[labeler]) ** 2)
    weights = ((count * variance + position.var() + _TINY) / (count + 1))[labeler]

    def of_the_crowd(values: Array) -> Array:
        return by_labeler(
            (np.bincount(asked, weights * values) / np.bincount(asked, weights))[asked]
        )

    crowd_mean = of_the_crowd(position)
    crowd_variance = np.maximum(of_the_crowd(position**2) - crowd_mean**2, _TINY)
    shrinkage = count / (count + _PRIOR_SCORES)
    slope = (crowd_variance / np.where(variance > _TINY, variance, crowd_variance)) ** (
        shrinkage / 2
    )
    shift = mean + shrinkage * (crowd_mean - mean) - slope * mean
    # One who never varies says something only by having scored items that stand out.
    stands_out = (crowd_mean - np.average(position, weights=weights)) ** 2 > crowd_variance
    says = (variance > _TINY) | (count <= _PRIOR_SCORES) | stands_out | (position.var() <= _TINY)
    return shift * says, slope * says


def _thirds(distances: Array) -> Array:
    """Edges that fall between distinct values, so that ties never share out a bin."""
    values, counts = np.unique(distances, return_counts=True)
    ranks = (counts.cumsum() - counts / 2) / max(counts.sum(), 1)
    after = np.searchsorted(ranks, np.arange(1, PER_SIDE) / PER_SIDE)
    padded = np.concatenate([[0], values, [np.inf]])
    return np.asarray((padded[after] + padded[after + 1]) / 2)
