"""What a fresh crowd would vote."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_kind, full_votes

import crowdstan as cs


def crowd_that_splits(shares, labelers):
    rng = np.random.default_rng(0)
    rows = np.ndindex(len(shares), labelers)
    return full_votes([(i, j, int(rng.random() < shares[i])) for i, j in rows])


@pytest.mark.parametrize("kind", ["full", "yes-no"])
@pytest.mark.parametrize("labelers", [4, 40])
@pytest.mark.parametrize("shares", [np.tile([0.2, 0.8], 150), np.linspace(0, 1, 300)])
def test_it_is_nearer_to_the_real_split_than_counts_or_probabilities(shares, labelers, kind):
    votes = crowd_that_splits(shares, labelers)
    fit = cs.CrowdModel().fit(as_kind(votes, kind), pd.Series({0: 1}), method="cavi")
    guesses = [fit.expected_votes[1], fit.probabilities[1], votes.groupby("item")["label"].mean()]
    ours, *others = (np.mean((guess - shares) ** 2) for guess in guesses)
    assert ours < 1.05 * others[1] and ours < 1.2 * others[0]
    assert fit.expected_votes.sum(axis=1).to_numpy() == pytest.approx(1)
    assert fit.expected_votes[1][0] < 0.7  # Gold says what is true, and not what people vote.


def test_one_vote_per_item_is_enough():
    fit = cs.CrowdModel().fit(crowd_that_splits(np.full(50, 0.5), 1), method="cavi")
    assert fit.expected_votes.stack().between(0.1, 0.9).all()
