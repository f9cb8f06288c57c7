"""Right labels never hurt, however they were chosen, and only an audit checks anything."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from known_labels import six_ways
from scored_crowd import scored_crowd

import crowdstan as cs

pytestmark = pytest.mark.filterwarnings("ignore:These shares are the crowd's view")


def fitted(votes, gold=None, **more):
    return cs.CrowdModel().fit(votes, gold, method="cavi", **more)


def gain(votes, truth, blind, **known):
    fit = fitted(votes, **known)
    rest = truth[~fit.labels["is_gold"][truth.index]]
    return fit.evaluate(rest).accuracy - blind.evaluate(rest).accuracy


@cache
def rare_screen():
    """Five readers with a sensitivity of 0.8 and a specificity of 0.9, at a prevalence of 2%."""
    rng = np.random.default_rng(0)
    ill = rng.random(3000) < 0.02
    read = {j: np.where(ill, rng.random(3000) < 0.8, rng.random(3000) > 0.9) for j in "abcde"}
    return cs.read_votes(pd.DataFrame(read).astype(int), format="wide"), pd.Series(ill * 1)


@pytest.mark.parametrize("name", ["framing", "rte", "d_jn-product", "youtube"])
def test_gold_chosen_in_six_ways_costs_little_and_checks_nothing(real, name):
    from corpus import corpus

    data = corpus()[name]
    votes = cs.read_votes(data.votes)
    truth = data.truth[data.truth.index.isin(votes.items)]
    blind = fitted(votes)
    ways = six_ways(blind.labels, truth, seed=0)
    ways["ten corrections"] = ways["corrections"][:10]
    for way, gold in ways.items():
        assert gain(votes, truth, blind, gold=gold) > -0.02, way
    fit = fitted(votes, ways["equal numbers of each class"])
    assert not fit.prevalence().attrs["checked"] and not fit.triage(0.8).checked
    assert "audit=" in str(fit.verdict)


@pytest.mark.parametrize(("size", "seed"), [(10, 4), (10, 15), (20, 0)])
def test_an_unlucky_small_audit_costs_little(real, size, seed):
    data = real.truth_inference("dog")
    audit = data.truth.sample(size, random_state=seed)
    assert gain(data.votes, data.truth, fitted(data.votes), audit=audit) > -0.03


@pytest.mark.parametrize("seed", range(3))
def test_an_audit_without_a_rare_case_keeps_the_cases_and_doesnt_vouch_for_them(seed):
    votes, ill = rare_screen()
    blind, fit = fitted(votes), fitted(votes, audit=ill[ill == 0].sample(40, random_state=seed))
    assert fit.labels["label"].sum() >= 0.9 * blind.labels["label"].sum() > 40
    assert fit.verdict.level == "doubtful" and "no item of '1'" in str(fit.verdict)


def test_an_audit_of_one_class_is_believed():
    rng = np.random.default_rng(0)
    truth = pd.Series(np.where(rng.random(2000) < 0.01, "bad", "ok"))
    seen = (truth == "bad") | (rng.random(2000) < 0.3)
    said = {j: np.where(seen ^ (rng.random(2000) < 0.05), "bad", "ok") for j in "abc"}
    votes = cs.read_votes(pd.DataFrame(said), format="wide")
    assert fitted(votes, audit=truth[truth == "ok"][:100]).evaluate(truth).accuracy > 0.97


def test_an_audit_of_30_wins_back_a_crowd_whose_majority_is_poor():
    crowd = cs.simulate.crowd(500, 10, 4, gold=0, seed=42)
    audits = (crowd.truth.sample(30, random_state=seed) for seed in range(3))
    assert min(fitted(crowd.votes, audit=a).evaluate(crowd.truth).accuracy for a in audits) > 0.88


@pytest.mark.parametrize("by_class", [False, True])
def test_gold_outside_an_audit_leaves_the_classes_shares_as_they_were(by_class):
    votes, ill = rare_screen()
    gold = ill.groupby(ill).head(30)
    fit = cs.CrowdModel(gold_by_class=by_class).fit(votes, gold, method="cavi")
    after = fit.predict_proba(votes).mean()
    np.testing.assert_allclose(after, fitted(votes).probabilities.mean(), atol=1e-3)


def test_the_balance_check_sees_an_audit_of_last_month_and_changes_no_label():
    rng = np.random.default_rng(1)
    fails = pd.Series(rng.random(3000) < np.repeat([0.10, 0.25], 1500))
    said = rng.random(3000) < np.where(fails, 0.7, 0.05)
    votes = pd.DataFrame({"item": range(3000), "labeler": "judge", "label": said})
    timed = votes.assign(time=np.repeat(["2026-05-15", "2026-06-15"], 1500))
    stale, untimed = (fitted(given, audit=fails[:200]) for given in (timed, votes))
    assert not stale.prevalence().attrs["checked"]
    assert "its times" in stale.checks["advice"]["random_gold"]
    pd.testing.assert_frame_equal(stale.labels, untimed.labels)
    assert fitted(timed, audit=fails.sample(200, random_state=0)).prevalence().attrs["checked"]


@pytest.mark.parametrize("case", ["between grades", "a grade without votes"])
def test_gold_ratings_are_never_rewritten(case):
    rng = np.random.default_rng(0)
    quality = rng.uniform(1, 5, (1500, 1))
    ratings = pd.DataFrame((quality + 0.6 * rng.normal(size=(1500, 5))).round().clip(1, 5))
    said = ratings[[0, 1, 2]].astype(int)
    truth = ratings[[3, 4]].mean(axis=1)
    if case != "between grades":
        said, truth = said.replace(3, 4), ratings[3]
    audit = truth.sample(500, random_state=0)
    votes = cs.read_votes(said, format="wide")
    fit = cs.CrowdModel(ordered=True).fit(votes, audit=audit, method="cavi")
    mean = fit.estimate(lambda t: np.average(t["label"].astype(float), weights=t["weight"]))
    assert (fit.labels["label"][audit.index] == audit).all()
    assert mean.checked and mean.low < truth.mean() < mean.high


def test_an_item_without_a_vote_is_never_accepted():
    truth = pd.Series(np.arange(1000) % 50 == 0)
    votes = pd.DataFrame([(i, j, truth[i]) for i in range(871) for j in range(3)])
    votes.columns = ["item", "labeler", "label"]
    audit = truth.sample(100, random_state=0)
    fit = cs.Planner(cs.CrowdModel(), votes, audit=audit, items=truth.index).current
    unasked = truth.index[871:].difference(audit.index)
    split = fit.triage(0.9)
    assert len(split.accepted) > 700 and unasked.isin(split.review.index).all()
    assert f"never accepted: {len(unasked)} items" in repr(fit)


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
@pytest.mark.parametrize("kind", ["yes-no", "full", "both", "scores", "ratings"])
@settings(max_examples=6, phases=[Phase.generate])
@given(seed=st.integers(0, 1000), size=st.integers(0, 40), way=st.sampled_from(["gold", "audit"]))
def test_one_more_right_label_changes_few_others(kind, seed, size, way):
    asked = kind if kind in ("yes-no", "both") else "full"
    crowd = cs.simulate.crowd(400, 8, 3, gold=0, kind=asked, labelers_per_item=6, seed=seed)
    votes, truth = crowd.votes, crowd.truth
    if kind == "scores":
        votes, _, truth = scored_crowd(400, seed)
    model = cs.CrowdModel(ordered=kind == "ratings")
    before = model.fit(votes, **{way: truth[:size]}, method="cavi").labels["label"]
    # The worst case is a label that the fit had wrong.
    item = (before != truth)[size:].idxmax()
    more = pd.concat([truth[:size], truth[[item]]])
    after = model.fit(votes, **{way: more}, method="cavi").labels["label"]
    assert (before != after).mean() < 0.15
