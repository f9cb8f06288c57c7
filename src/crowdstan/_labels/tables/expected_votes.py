"""The votes that a fresh crowd would cast on each item.

The model's answer is the item's probabilities times the crowd's confusion matrix. Items of one
class still differ, so it is blended with the item's own votes, as far as that predicts labelers
who are left out.
"""

import numpy as np

from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.others_view import FittedVotes
from crowdstan._reading.kinds.tally import Tally
from crowdstan._support.types import Array

_PRIOR_SIZES = 2.0 ** np.arange(-1, 9)  # Candidates for the weight of the model's answer, in votes.
_USUAL_PRIOR_SIZE = 8  # The centre of their prior.


def expected_votes(state: FitState) -> Array:
    tally = state.adjusted.counted.tally
    apparent = state.ignoring_gold
    rates = (apparent.T @ tally.named + 1 / apparent.shape[1]) / (apparent.T @ tally.asked + 1)
    prior_size = _prior_size(state, rates)
    shares = (tally.named + prior_size * apparent @ rates) / (tally.asked + prior_size)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _prior_size(state: FitState, rates: Array) -> float:
    """The one under which the others' votes on an item best predict each labeler's."""
    fitted = FittedVotes.of(state, state.adjusted.fitted).sampled()
    problem = fitted.problem
    votes = problem.votes.codes
    keys = votes.item * np.int64(problem.n_labelers) + votes.labeler
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    own = Tally.of(votes._replace(item=pair), (len(first), problem.n_classes), problem.weights)
    named = problem.tally.named[votes.item[first]] - own.named
    asked = problem.tally.asked[votes.item[first]] - own.asked
    modelled = fitted.others_view(votes.where(first)) @ rates

    def score(prior_size: float) -> float:
        yes = np.clip((named + prior_size * modelled) / (asked + prior_size), 1e-12, 1 - 1e-12)
        fit = own.named * np.log(yes) + (own.asked - own.named) * np.log1p(-yes)
        return float(fit.sum() - abs(np.log(prior_size / _USUAL_PRIOR_SIZE)))

    return float(max(_PRIOR_SIZES, key=score))
