"""Which labels to accept at a stated precision, and which to review."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr

from crowdstan._errors import check_share, counted
from crowdstan._results.gold_sample import GoldSample, gold_sample
from crowdstan._results.record import Record
from crowdstan._results.state import FitState
from crowdstan._results.summary import labels_of
from crowdstan._types import Array


@dataclass(frozen=True, eq=False, repr=False)
class Triage(Record):
    """The items without gold, split into those to accept and those to review.

    Attributes
    ----------
    accepted, review : pandas.DataFrame
        Rows of ``fit.labels``. The first has the most confident first, and the second the least.
    checked : bool
        Whether gold backs the bound. Otherwise the split rests on the model's confidences alone.
    precision_low : float
        The share of right labels among the accepted is at least this, at the stated confidence.
        It is NaN where nothing is accepted or checked.
    precision : float
        The model's own estimate of that share.
    gold_needed : int
        About how many more gold items, picked at random, would let more be accepted. It is 0
        where they would make little difference.
    advice : str
    gold_drawn : str
        How the gold is taken to have been drawn.
    """

    accepted: pd.DataFrame
    review: pd.DataFrame
    checked: bool
    precision_low: float
    precision: float
    gold_needed: int
    advice: str
    gold_drawn: str = ""

    def __repr__(self) -> str:
        accepted = counted(len(self.accepted), "label")
        return f"Accept {accepted} and review {len(self.review):,}. {self.advice}"


def triage(state: FitState, precision: float, confidence: float = 0.9) -> Triage:
    check_share("precision", precision)
    check_share("confidence", confidence)
    gold = state.problem.gold
    sample = gold_sample(state)
    ranked = labels_of(state)[gold < 0].sort_values("confidence", ascending=False, kind="stable")
    sure = ranked["confidence"].to_numpy()
    running = sure.cumsum() / np.arange(1, len(sure) + 1)
    if sample.unfit:
        count = int((running >= precision).sum())
        low = math.nan
        advice = f"This is the model's estimate, and is unchecked, since {sample.unfit}. "
    else:
        count, low = _certified(sure, gold[sample.items], sample, precision, confidence)
        advice = (
            f"At least {math.floor(1000 * low) / 10:.1f}% of the accepted are right, "
            if count
            else ""
        )
        advice = advice or f"The gold can't show {precision:.0%} precision for any labels, "
        advice += f"with {confidence:.0%} confidence. {sample.drawn} "

    # The aim is the labels whose expected errors are half of those allowed.
    aim = int((running >= (1 + precision) / 2).sum())
    have = 0 if sample.unfit else len(sample.items)
    needed = 0
    if aim and (sample.unfit or count < aim):
        total = math.ceil(_sample_size(precision, confidence) * len(sure) / aim)
        needed = min(max(total - have, have // 2), len(sure))
        advice += (
            f"About {needed:,} more gold items, picked at random by audit, should back {aim:,}."
        )
        # Only the gold that falls among the aimed-for labels is work that a review wouldn't be.
        if needed * aim / len(sure) >= aim - (0 if sample.unfit else count):
            advice += " Reviewing those labels instead is no more work."
    elif not count and len(sure):
        advice += "Too few labels are sure enough for more gold to help. Collect more votes."
    estimate = running[count - 1] if count else math.nan
    review = ranked[count:][::-1]
    return Triage(
        ranked[:count],
        review,
        not sample.unfit,
        low,
        estimate,
        needed,
        advice.strip(),
        sample.drawn,
    )


def _certified(
    sure: Array, truth: Array, sample: GoldSample, precision: float, confidence: float
) -> tuple[int, float]:
    """Test ever lower thresholds, and stop at the first that fails.

    The order is fixed before any gold label is looked at, so each test may use the whole error
    rate (Angelopoulos et al., "Learn then Test", 2021).
    """
    chances = sample.probabilities[np.arange(len(truth)), sample.labels]
    # Ties go by chance, since the order of the items may have to do with their classes.
    order = np.lexsort((np.random.default_rng(0).random(len(truth)), -chances))
    others = sample.others[order]
    # Weighted gold counts as the smaller sample that is as precise (Korn and Graubard, 1998).
    stood_for = others.cumsum()
    sizes = np.floor(stood_for**2 / (others**2).cumsum() + 1e-6).astype(int)
    errors = sizes * (others * (sample.labels != truth)[order]).cumsum() / stood_for
    expected = (others * (1 - chances[order])).cumsum() / stood_for
    # The gold above a threshold vouches for no more items than it stands for.
    above = np.searchsorted(-sure, -chances[order], side="right")
    counts = np.minimum(above, np.rint(stood_for)).astype(int)
    counts[-1] = len(sure)

    tests: list[int] = []  # The first threshold that can bear no error, then one, and so on.
    for place, (size, count) in enumerate(zip(sizes.tolist(), counts.tolist(), strict=True)):
        too_many = _tolerated(count, precision) + 1
        if count and _chance(len(tests), size, count, too_many) <= 1 - confidence:
            tests.append(place)
    if not tests:
        return 0, math.nan
    allowed = [*range(len(tests)), len(tests) - 1]
    tests.append(len(truth) - 1)
    chance_to_pass = bdtr(allowed, sizes[tests], np.clip(expected[tests], 1e-9, 1))
    first = int(chance_to_pass.argmax())
    passed = None
    for place, most in zip(tests[first:], allowed[first:], strict=True):
        if errors[place] > most + 1e-6:
            break
        passed = place
    if passed is None:
        return 0, math.nan
    return int(counts[passed]), precision


def _tolerated(count: int, precision: float) -> int:
    return math.floor(count * (1 - precision) + 1e-9)


def _chance(errors: int, gold: int, others: int, their_errors: int) -> float:
    """Fisher's exact test: the chance that a random split leaves so few errors among the gold."""
    from scipy.stats import hypergeom  # Slow to import.

    return float(hypergeom.cdf(errors, gold + others, errors + their_errors, gold))


def _sample_size(precision: float, confidence: float) -> int:
    """At which a test passes with half of the errors that the precision allows."""
    sizes = np.ceil(1.05 ** np.arange(350))
    passes = (
        bdtr(np.round(sizes * (1 - precision) / 2), sizes.astype(np.int64), 1 - precision)
        <= 1 - confidence
    )
    return int(sizes[passes.argmax()])
