"""Krippendorff's alpha."""

import itertools

import numpy as np
import pandas as pd
import pytest
from fooled_crowd import VOTES
from helpers import as_kind

import crowdstan as cs


def alpha_by_pairs(units, distance):
    values = [v for unit in units if len(unit) > 1 for v in unit]
    within = sum(
        distance(*pair) / (len(u) - 1) for u in units for pair in itertools.permutations(u, 2)
    )
    return 1 - within / (
        sum(itertools.starmap(distance, itertools.permutations(values, 2))) / (len(values) - 1)
    )


def test_alpha_follows_its_definition():
    votes = VOTES.to_frame().iloc[:200].sample(frac=0.6, random_state=1)
    units = [unit for unit in votes.groupby("item")["label"].agg(list) if len(unit) > 1]
    found, counts = cs.agreement(votes), np.bincount(np.concatenate(units))
    assert found.alpha == pytest.approx(alpha_by_pairs(units, lambda a, b: a != b))
    assert found.by_class["alpha"][1] == pytest.approx(
        alpha_by_pairs(units, lambda a, b: (a == 1) != (b == 1))
    )
    assert cs.agreement(as_kind(votes, "yes-no")).alpha == pytest.approx(found.alpha)

    def ordinal(a, b):
        return (counts[min(a, b) : max(a, b) + 1].sum() - (counts[a] + counts[b]) / 2) ** 2

    assert cs.agreement(votes, ordered=True).alpha == pytest.approx(alpha_by_pairs(units, ordinal))
    assert found.pairs["alpha"][1, 3] == pytest.approx(
        cs.agreement(votes[votes["labeler"].isin([1, 3])]).alpha
    )


def test_alphas_interval_covers():
    table, whole = VOTES.to_frame(), cs.agreement(VOTES).alpha
    parts = [cs.agreement(part) for _, part in table.groupby(table["item"] // 30)]
    assert 0.8 <= np.mean([part.low < whole < part.high for part in parts]) < 1


def test_alpha_on_dog(real):
    assert cs.agreement(real.truth_inference("dog").votes).alpha == pytest.approx(0.519, abs=5e-4)


@pytest.mark.parametrize(("labelers", "error"), [(2, 0.02), (3, 0.02), (2, 0.1), (5, 0.005)])
def test_alphas_interval_covers_with_a_rare_class(labelers, error):
    rng = np.random.default_rng(0)
    yes = 0.05 * (1 - error) + 0.95 * error
    alpha = 1 - error * (1 - error) / (yes * (1 - yes))
    found = []
    for _ in range(150):
        votes = (rng.random((100, 1)) < 0.05) ^ (rng.random((100, labelers)) < error)
        table = pd.DataFrame(votes).stack().rename_axis(["item", "labeler"]).rename("label")
        found.append(cs.agreement(table.reset_index()))
    assert 0.87 <= np.mean([one.low <= alpha <= one.high for one in found]) < 1
    assert not any(one.high - one.low < 0.05 for one in found)


def test_a_question_that_a_labeler_was_not_asked_has_no_part_in_that_class():
    rng = np.random.default_rng(0)
    rows = itertools.product(range(40), range(4), "abc")
    votes = pd.DataFrame(rows, columns=["item", "labeler", "question"]).sample(300, random_state=0)
    votes["answer"] = rng.random(300) < np.where(votes["item"] % 2, 0.8, 0.2)
    units = votes.query("question == 'a'").groupby("item")["answer"].agg(list)
    expected = alpha_by_pairs(units, lambda a, b: a != b)
    repeated = cs.read_votes(pd.concat([votes, votes.query("question == 'b'")]), repeats="all")
    for given in (votes, repeated):
        assert cs.agreement(given).by_class["alpha"]["a"] == pytest.approx(expected)
