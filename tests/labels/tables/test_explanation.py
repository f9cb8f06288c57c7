"""An explanation's rows add up to the label's log-odds against the runner-up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import full_votes

import crowdstan as cs

FIXTURES = Path(__file__).parents[2] / "fixtures"


def check_sums(fit):
    for item in fit.labels.index[~fit.labels["is_gold"]][:25]:
        table = fit.explain(item)
        chances = fit.probabilities.loc[item]
        label, other = table.loc[0, ["for", "against"]]
        assert label == fit.labels["label"][item]
        assert chances[other] == pytest.approx(chances.drop(label).max())
        assert table["log_odds"].sum() == pytest.approx(np.log(chances[label] / chances[other]))
        assert (table["evidence"] == "vote").sum() == (fit.votes.to_frame()["item"] == item).sum()


@pytest.mark.parametrize("robust", [True, False])
def test_votes_of_both_kinds_with_gold(mixed_fit, robust):
    check_sums(mixed_fit("cavi", robust))


@pytest.mark.parametrize("name", ["clique", "judge_resampled", "thin_overlap"])
def test_remedied_votes(name):
    check_sums(cs.CrowdModel().fit(FIXTURES / f"crowds/{name}.csv", method="cavi"))


def test_rules_and_their_silence(real):
    fit = cs.CrowdModel().fit(real.youtube().votes, method="cavi")
    check_sums(fit)
    assert "silence of rules" in set(fit.explain(fit.labels.index[0])["evidence"])


def test_ratings_with_features():
    crowd = cs.simulate.crowd(100, 5, 4, gold=20, seed=1)
    truth = pd.concat([crowd.gold, crowd.truth])
    features = (truth + truth.index % 3).to_frame("x")
    fit = cs.CrowdModel(ordered=True).fit(crowd.votes, crowd.gold, features=features, method="cavi")
    check_sums(fit)
    assert "side information" in set(fit.explain(99)["evidence"])


def test_gold_decides_and_an_unknown_item_is_refused(mixed, mixed_fit):
    table = mixed_fit("cavi").explain(mixed.gold.index[0]).set_index("evidence")
    assert table["log_odds"]["gold"] == np.inf and (table["for"] == mixed.gold.iloc[0]).all()
    with pytest.raises(cs.InputError, match="no item 'nothing'"):
        mixed_fit("cavi").explain("nothing")


def test_labels_by_an_earlier_rule_are_not_explained_by_this_one():
    fit = cs.load(FIXTURES / "format-3/crowd-cavi.nc")
    with pytest.raises(cs.InputError, match="Fit again"):
        fit.explain(fit.labels.index[-1])


def test_each_class_is_taken_for_the_one_that_a_labeler_confuses_it_with():
    rng = np.random.default_rng(0)
    classes = np.array(list("abcd"))
    votes = full_votes(
        (i, j, classes[(i + (rng.random() < 0.25) * (1 + j % 3)) % 4])
        for i, j in np.ndindex(400, 6)
    )
    found = cs.CrowdModel().fit(votes, method="cavi").labelers_by_class["taken_for"]
    expected = [classes[(k + 1 + j % 3) % 4] for j, k in np.ndindex(6, 4)]
    assert found.tolist() == pd.Series(expected).tolist()
