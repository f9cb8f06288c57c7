"""The share of each class."""

import numpy as np
import pandas as pd
import pytest
from helpers import full_votes, short_chains
from scipy import stats

import crowdstan as cs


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
