"""Gold that more labelers judged than the other items, as in a cascade."""

import judge_panel
import numpy as np
import pandas as pd
import pytest
from helpers import task_of

import crowdstan as cs
from crowdstan._auditing.thinning import excess_votes
from crowdstan._labels.fitting.state import state_of

GOLD = 150
CHEAP = ["small-1", "small-2"]


def judges(seed=0, items=1000):
    """The two small judges share most of their mistakes, and the large one exposes them."""
    rng = np.random.default_rng(seed)
    truth = rng.random(items) < 0.6
    fooled = rng.random(items) < 0.12

    def view(error):
        return truth ^ (rng.random(items) < error)

    views = {name: view(0.02) ^ fooled for name in CHEAP}
    views |= {"large": view(0.02), "lenient": view(0.3) | (rng.random(items) < 0.7)}
    votes = pd.DataFrame(views).rename_axis("item").reset_index()
    votes = votes.melt("item", var_name="labeler", value_name="label").astype({"label": int})
    return votes, pd.Series(truth.astype(int))


def cascade(votes, asked=CHEAP):
    return votes[(votes["item"] < GOLD) | votes["labeler"].isin(asked)]


def problem_of(votes, gold):
    return task_of(cs.CrowdModel(), votes, gold).problem


def kept(votes, gold):
    problem = problem_of(votes, gold)
    left = problem.votes.to_frame()[~excess_votes(problem)]
    return left.sort_values(["item", "labeler"], ignore_index=True)


def test_gold_keeps_the_labelers_that_the_other_items_have():
    votes, truth = judges()
    left = kept(cascade(votes), truth[:GOLD])
    assert set(left["labeler"]) == set(CHEAP) and len(left) == 2 * len(truth)


def test_a_honeypot_keeps_as_many_votes_as_the_other_items_whatever_the_order_of_rows():
    crowd = cs.simulate.crowd(400, 30, 3, gold=40, labelers_per_item=12, seed=1)
    order = crowd.votes.sample(frac=1, random_state=0).groupby("item").cumcount()
    room = 2 + crowd.votes["item"] % 2 * 2
    votes = crowd.votes[crowd.votes["item"].isin(crowd.gold.index) | (order.sort_index() < room)]
    left = kept(votes, crowd.gold)
    counts = left["item"].value_counts()[crowd.gold.index]
    assert counts.value_counts().to_dict() == {2: 20, 4: 20}
    pd.testing.assert_frame_equal(kept(votes[::-1], crowd.gold), left)


def test_random_gold_is_left_nearly_whole_where_the_number_of_votes_varies():
    votes, truth = judges()
    votes = votes.sample(frac=0.6, random_state=0)
    assert excess_votes(problem_of(votes, truth[:GOLD])).sum() < 0.05 * (votes["item"] < GOLD).sum()


def test_a_lenient_judge_of_gold_alone_doesnt_unbalance_the_audit():
    votes, truth = judges()
    votes = cascade(votes).replace({"label": {0: "fail", 1: "pass"}})
    more = votes[votes["labeler"] == "lenient"].assign(labeler="kind", label="pass")
    gold = truth[:GOLD].map({0: "fail", 1: "pass"})
    fit = cs.CrowdModel().fit(pd.concat([votes, more]), audit=gold, method="cavi")
    assert fit.triage(0.9).checked


def test_held_out_probabilities_are_those_of_items_with_the_same_few_votes():
    labels, truth = judge_panel.panel(1000)
    votes = judge_panel.long(labels[list(judge_panel.ERRORS)])
    state = state_of(cs.CrowdModel().fit(cascade(votes), audit=truth[:GOLD], method="cavi"))
    pattern = labels[CHEAP].sum(axis=1).to_numpy()
    alike = pd.Series(state.probabilities[GOLD:, 1]).groupby(pattern[GOLD:]).mean()
    np.testing.assert_allclose(state.held_out[:, 1], alike[pattern[:GOLD]], atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_two_judges_get_the_confidence_that_they_earn_without_the_rest_of_the_panel(seed):
    votes, truth = judges(seed)

    def confidence(votes):
        fit = cs.CrowdModel().fit(votes, audit=truth[:GOLD], method="cavi")
        return fit.probabilities.to_numpy()[GOLD:].max(axis=1).mean()

    alone = votes[votes["labeler"].isin(CHEAP)]
    assert confidence(cascade(votes)) == pytest.approx(confidence(alone), abs=0.045)


@pytest.fixture(scope="module")
def panel(real):
    """Beside the rest of this panel, a regression on this gold counts two judges negatively."""
    data = real.judges("cebab_aspects")
    truth = data.truth.sample(min(len(data.truth), 1000), random_state=0).sort_index()
    votes = data.votes[data.votes["item"].isin(truth.index)]
    pair = votes["labeler"].isin(["llama-31", "mistral-v03"])
    return votes, pair, truth.sample(100, random_state=10), truth


def test_two_real_judges_keep_their_accuracy_where_the_whole_panel_judged_the_gold(panel):
    votes, pair, gold, truth = panel
    fit = cs.CrowdModel().fit(
        votes[pair | votes["item"].isin(gold.index)], audit=gold, method="cavi"
    )
    assert fit.evaluate(truth).accuracy > 0.8


def test_predict_from_two_judges_keeps_their_accuracy_where_the_fit_had_the_whole_panel(
    panel, tmp_path
):
    votes, pair, gold, truth = panel
    is_gold = votes["item"].isin(gold.index)
    fit = cs.CrowdModel().fit(votes, audit=gold, method="cavi")
    fit.save(tmp_path / "fit.nc")
    for each in (fit, cs.load(tmp_path / "fit.nc")):
        labels = each.predict_proba(votes[pair & ~is_gold]).idxmax(axis=1)
        assert (labels == truth[labels.index]).mean() > 0.8


def test_an_item_with_the_whole_panel_gets_the_whole_golds_regression_after_saving_too(tmp_path):
    """The small judges' shared mistakes would outvote the large one, whom few items have."""
    votes, truth = judges()
    last = votes["item"] >= 950
    fit = cs.CrowdModel().fit(
        pd.concat([cascade(votes[~last]), votes[last]]), audit=truth[:GOLD], method="cavi"
    )
    assert fit.evaluate(truth[950:]).accuracy > 0.9  # Majority vote gets 0.84.
    fit.save(tmp_path / "fit.nc")
    again = cs.load(tmp_path / "fit.nc").predict_proba(votes[last])
    np.testing.assert_allclose(again, fit.probabilities.to_numpy()[950:], atol=0.01)
