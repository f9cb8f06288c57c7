"""Ranked lists and choices of the best and the worst."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from ranking_designs import list_coverage, lists_of

import crowdstan as cs
from crowdstan._ranking.lists import Lists

fit = cs.RankingModel().fit
pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
UTILITY = pd.Series([0.3, -1.2, 2.0, 0.0, 0.8], [*"abcde"])


def by_enumeration(text, utility):
    """The chance of any whole order that agrees with the levels."""
    level = {name: n for n, names in enumerate(text.split(" > ")) for name in names.split(" = ")}
    total = 0
    for order in permutations(level):
        if sorted(order, key=level.get) == list(order):
            worth = np.exp(utility[list(order)].to_numpy())
            total += np.prod(worth / worth[::-1].cumsum()[::-1])
    return np.log(total)


def test_the_likelihood_and_its_derivatives_are_those_of_enumeration():
    texts = ["b > a > e > c", "c > a = d = e > b", "a = b > c > d = e", "e > b = c"]
    votes = cs.read_pairs(pd.DataFrame({"ranking": texts}))
    lists = Lists.of(votes.codes)
    utilities = UTILITY[votes.systems[lists.system]].to_numpy()
    logs, gradient = lists.evaluate(utilities)
    np.testing.assert_allclose(logs, [by_enumeration(text, UTILITY) for text in texts], atol=1e-3)

    steps = 1e-4 * np.eye(len(utilities))
    above, below = ([lists.evaluate(utilities + h) for h in own] for own in (steps, -steps))
    slopes = [(a[0] - b[0]).sum() / 2e-4 for a, b in zip(above, below, strict=True)]
    bends = [(b[1] - a[1]) / 2e-4 for a, b in zip(above, below, strict=True)]
    roots = lists.roots(utilities).toarray()
    np.testing.assert_allclose(gradient, slopes, atol=1e-6)
    np.testing.assert_allclose(roots.T @ roots, bends, atol=1e-3)


@pytest.mark.parametrize(("size", "labelers", "extremes"), [(10, 1, True), (5, 25, False)])
def test_intervals_hold(size, labelers, extremes):
    found = np.mean([list_coverage(size, labelers, extremes, seed) for seed in range(20)], axis=0)
    assert (found > 0.83).all() and (found < 0.99).all()


def test_the_scores_of_lists_of_six_are_covered():
    assert np.mean([list_coverage(6, 1, False, seed)[0] for seed in range(15)]) > 0.84


def test_whole_rankings_written_as_pairs_are_those_rankings():
    table = lists_of(np.linspace(3, -3, 15), 15, 8, False, np.random.default_rng(0))
    rows = [(j, *pair) for j, own in table["ranking"].items() for pair in combinations(own, 2)]
    pairs = pd.DataFrame(rows, columns=["labeler", "winner", "loser"])
    one, other = (fit(own, seed=1) for own in (pairs, table.assign(labeler=table.index)))
    pd.testing.assert_frame_equal(one.leaderboard(), other.leaderboard(), atol=1e-6)
    assert one.diagnostics.converged and "from 8 lists" in repr(one)

    pairs.loc[5, ["winner", "loser"]] = pairs.loc[5, ["loser", "winner"]].to_numpy()  # A cycle.
    assert "lists" not in repr(cs.read_pairs(pairs))


def test_a_counted_list_is_as_many_lists():
    table = pd.DataFrame(
        {"ranking": ["a > b > c", "c > a > b", "b > a > c"], "count": [30, 10, 20]}
    )
    boards = [
        fit(own, seed=1).leaderboard()
        for own in (
            table,
            table.loc[table.index.repeat(table["count"]), ["ranking"]].reset_index(drop=True),
        )
    ]
    pd.testing.assert_frame_equal(*boards, atol=0.05)


def test_stan_agrees_and_arviz_and_saving_keep_the_lists(tmp_path):
    table = lists_of(np.linspace(1, -1, 6), 5, 80, True, np.random.default_rng(0))
    table = table.assign(labeler=table.index % 4)
    quick = fit(table, seed=1)
    exact = fit(table, method="nuts", chains=2, warmup=200, draws=500, seed=1)
    ends = [own.leaderboard()[["score", "low", "high"]].sort_index() for own in (quick, exact)]
    np.testing.assert_allclose(*ends, atol=0.08)

    quick.save(tmp_path / "fit.nc")
    data = cs.load(tmp_path / "fit.nc").to_arviz(posterior_predictive=True)
    assert data["log_likelihood"].sizes["vote"] == 80 and quick.labelers["tie_rate"].isna().all()
    assert (data["posterior_predictive"]["outcome"] != 1).all()
