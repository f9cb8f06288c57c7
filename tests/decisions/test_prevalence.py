"""The share of each class."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import full_votes, short_chains
from scipy import sparse, stats

import crowdstan as cs
from crowdstan._estimates.prevalence import _corrected
from crowdstan._gold.gold import Gold


@short_chains
@pytest.mark.filterwarnings("ignore:These shares are the crowd's view")
def test_without_gold_the_interval_covers_where_the_model_is_true():
    covered = []
    short = {"chains": 2, "warmup": 200, "draws": 200}
    for seed in range(12):
        crowd = cs.simulate.crowd(300, 10, 3, seed=seed)
        fit = cs.CrowdModel(robust=False).fit(crowd.votes, method="gibbs", seed=seed, **short)
        table = fit.prevalence()
        true = crowd.truth.value_counts(normalize=True).reindex(table.index, fill_value=0)
        covered.extend(true.between(table["low"], table["high"]))
    assert np.mean(covered) >= 0.8


def test_with_useless_votes_the_interval_is_the_surveys_widened_for_shared_folds():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=4000))
    votes = full_votes([(i, 0, 0) for i in truth.index] + [(0, 1, 1)])
    gold = truth[:400]
    share, low, high = cs.CrowdModel().fit(votes, gold, method="cavi").prevalence().loc[1]
    survey = stats.t.ppf(0.95, 399) * gold.std() * np.sqrt((1 - 0.1) / 400)
    assert share == pytest.approx(gold.mean(), abs=0.01)
    assert (high - low) / 2 == pytest.approx(survey * np.sqrt(1.15), rel=0.015)


def test_overconfident_probabilities_count_by_their_slope_on_gold():
    rng = np.random.default_rng(0)
    said = rng.random(4000) < np.repeat([0.3, 0.6], [1000, 3000])
    truth = (rng.random(4000) < 0.25 + 0.5 * said) * 1
    items = np.arange(1000)
    gold = np.append(truth[items], np.full(3000, -1))
    problem = SimpleNamespace(gold=gold, gold_items=items, n_classes=2)
    state = SimpleNamespace(
        problem=problem, probabilities=np.eye(2)[np.where(gold < 0, said, gold)]
    )
    sample = Gold(
        items, truth[items], np.eye(2)[said[items] * 1], said[items], np.full(1000, 4.0), "", ""
    )
    everything = sparse.csr_array(np.ones((1, 4000)))
    share = _corrected(state, sample, np.zeros(4000, dtype=int), everything, 0.9)[0, 0, 1]
    line = np.polyfit(said[items] * 1.0, truth[items], 1)
    expected = np.where(gold < 0, np.polyval(line, said * 1.0), gold).mean()
    assert share == pytest.approx(expected, abs=0.001)
