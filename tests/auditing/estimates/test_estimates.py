"""Differences, statistics and clusters, against textbook formulas and simulated truth."""

import numpy as np
import pandas as pd
import pytest
from estimates import _differences, conversations, slope, two_versions
from scipy import stats

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.recalibration.gold_rows import GoldRows
from crowdstan._labels.recalibration.regression import _folds

VOTES, PASSED, VERSION, PROMPT = two_versions(np.random.default_rng(0), 0.05, prompts=600)


def fitted(audit, votes=VOTES, clusters=PROMPT):
    return cs.CrowdModel().fit(votes, audit=audit, clusters=clusters, method="cavi", seed=1)


@pytest.fixture(scope="module")
def fit():
    return fitted(PASSED[:300])


def gap(table):
    new = (VERSION[table.index] == "new").to_numpy(float)
    return slope(new, table["label"].to_numpy(float), table["weight"].to_numpy())


def test_with_all_gold_a_difference_is_the_paired_t_interval():
    found = fitted(PASSED).difference(VERSION, "new", "old", of=True)
    new, old = (PASSED[name == VERSION].to_numpy(float) for name in ("new", "old"))
    assert found.checked and "bought nothing" in repr(found)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_rel(new, old).confidence_interval(0.9), abs=3e-4
    )


def test_a_few_prompts_that_all_got_worse_show_a_regression():
    passed = pd.Series(np.repeat(np.arange(100) < 60, 2)).mask(
        lambda s: s.index.isin(range(1, 16, 2)), False
    )
    votes = cs.read_votes(pd.DataFrame(dict.fromkeys("abc", passed)), format="wide")
    fit = fitted(passed, votes)
    assert fit.difference(VERSION, "new", "old", of=True).high < 0
    assert fit.leaderboard(VERSION, True)["rank_high"].to_dict() == {"old": 1, "new": 2}
    assert fitted(passed, votes, None).difference(VERSION, "new", "old", of=True).high > 0


def test_the_jackknife_agrees_with_the_closed_form(fit):
    closed, general = fit.difference(VERSION, "new", "old", of=True), fit.estimate(gap)
    assert general.value == pytest.approx(closed.value, abs=0.002)
    assert general.high - general.low == pytest.approx(closed.high - closed.low, rel=0.05)
    assert closed.worth > 1.2 * closed.gold == 360 and "were worth about" in repr(closed)


def test_sampling_many_rows_leaves_the_interval_as_it_is(fit, monkeypatch):
    whole = fit.estimate(gap)
    monkeypatch.setattr("crowdstan._auditing.estimates.jackknife.ENOUGH_ITEMS", 1200)
    some = fit.estimate(gap)
    assert some.high - some.low == pytest.approx(whole.high - whole.low, rel=0.05)


def test_gold_corrects_a_bias_toward_one_version_and_the_width_can_be_planned():
    covered, widths = [], []
    for seed in range(20):
        votes, passed, version, prompt = two_versions(np.random.default_rng(seed), 0.05, 600)
        found = fitted(passed[:200], votes, prompt).difference(version, "new", "old", of=True)
        covered.append(found.low < -0.05 < found.high)
        if seed < 4:
            gold = passed[: 200 + found.gold_needed(0.04) // 2 * 2]
            bought = fitted(gold, votes, prompt).difference(version, "new", "old", of=True)
            widths.append((bought.high - bought.low) / 2)
    assert sum(covered) >= 16 and widths == pytest.approx([0.04] * 4, rel=0.2)
    assert found.gold_needed(0.5) == 0
    with pytest.raises(cs.InputError, match="Even with gold for all 1,200 items"):
        found.gold_needed(0.001)


def test_a_slope_on_the_label_is_not_shrunk_by_judges_who_share_mistakes():
    rng = np.random.default_rng(1)
    truth = pd.Series(rng.random(3000) < 0.5)
    seen = truth ^ (rng.random(3000) < 0.15)
    outcome = truth + rng.normal(0, 0.5, 3000)
    votes = pd.DataFrame({judge: seen ^ (rng.random(3000) < 0.05) for judge in "abc"})

    def line(table):
        x, weights = table["label"].to_numpy(float), table["weight"].to_numpy()
        found = np.polyfit(x, outcome[table.index], 1, w=weights**0.5)
        return pd.Series(found, ["slope", "intercept"])

    found = fitted(truth[:300], cs.read_votes(votes, format="wide"), None).estimate(line)
    assert 0.85 < found.low["slope"] < 1 < found.high["slope"] < 1.2 and "intercept" in repr(found)


def test_a_group_without_gold_gives_the_labelers_view():
    fit = fitted(PASSED[:300:2])
    with pytest.warns(cs.CrowdstanWarning, match="Nothing checks 'new'"):
        found = fit.difference(VERSION, "new", "old", of=True)
    said = (
        VOTES.to_frame().groupby("item")["label"].mean().mask(fit.labels["is_gold"], PASSED * 1.0)
    )
    assert not found.checked and np.isnan(found.worth) and found.gold_needed(0.05) > 100
    assert found.value == pytest.approx(-said.groupby(VERSION).mean().diff().iloc[1])


def harshly_rated(ordered):
    """Raters whose grades say nothing, on items of which only some old ones are under a 5."""
    said = np.random.default_rng(0).integers(2, 6, size=(len(VERSION), 3))
    votes = cs.read_votes(pd.DataFrame(said), format="wide")
    truth = pd.Series(5, VERSION.index).mask((VERSION == "old") & (PROMPT % 100 >= 99), 4)
    model = cs.CrowdModel(ordered=ordered)
    return truth, lambda audit: model.fit(
        votes, audit=audit, clusters=PROMPT, method="cavi", seed=1
    )


@pytest.mark.parametrize("ordered", [False, True])
def test_a_group_whose_gold_has_one_class_is_checked_where_the_other_gold_has_more(ordered):
    truth, fit_with = harshly_rated(ordered)
    is_gold = (PROMPT < 120) == (VERSION == "old")
    fit = fit_with(truth[is_gold & (PROMPT < 240)])
    found = fit.difference(VERSION, "new", "old", of=5)
    assert found.checked and found.low < 0.01 < found.high < 0.1


@pytest.mark.parametrize("ordered", [False, True])
def test_an_audit_of_one_class_checks_a_difference(ordered):
    truth, fit_with = harshly_rated(ordered)
    found = fit_with(truth[PROMPT < 50]).difference(VERSION, "new", "old", of=5)
    assert found.checked and found.low < 0.01 < found.high < 0.1


@pytest.mark.usefixtures("real")
def test_summevals_systems_that_seldom_differ_are_checked_and_covered():
    rows = [row for seed in range(8) for row in _differences("consistency", ("M0", "M5"), seed)]
    assert all(row["checked"] and row["covers"] for row in rows)


def test_too_few_clusters_are_named():
    fit = fitted(PASSED[:300], clusters=PROMPT // 50)
    for call in (
        lambda: fit.difference(VERSION, "new", "old", of=True),
        lambda: fit.estimate(gap),
        fit.prevalence,
    ):
        with pytest.warns(cs.CrowdstanWarning, match="at least 5 clusters"):
            call()
    with pytest.raises(cs.InputError, match="All items are in one cluster"):
        fitted(None, clusters=0 * PROMPT)
    with pytest.raises(cs.InputError, match="The clusters lack the items"):
        fitted(None, clusters=PROMPT[:-1])


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        (lambda table: table["lable"].mean(), "raised KeyError"),
        (lambda table: np.nan, "gave NaN"),
        (lambda table: pd.Series({"a": 1, "b": np.inf}), "for 'b'"),
        (lambda table: table, "a number or a Series, not DataFrame"),
        (lambda table: table["label"].mean(), "ignores the column 'weight'"),
        ("mean", "must be a function"),
    ],
)
def test_a_faulty_statistic_gets_a_clear_message(fit, statistic, message):
    with pytest.raises(cs.InputError, match=message):
        fit.estimate(statistic)


@pytest.mark.parametrize(
    ("names", "message"), [(("new", "older"), "no group 'older'"), (("new", "NEW"), "twice")]
)
def test_wrong_groups_are_named(fit, names, message):
    with pytest.raises(cs.InputError, match=message):
        fit.difference(VERSION, *names, of=True)


def test_bounds_hold_with_gold_on_whole_clusters():
    covered, missed = [], []
    for seed in range(20):
        votes, truth, cluster = conversations(np.random.default_rng(seed))
        fit = fitted(truth[cluster < 10], votes, cluster)
        shares, split = fit.prevalence(), fit.triage(0.9)
        covered.append(
            shares.attrs["checked"]
            and shares["low"].iloc[1] < truth.mean() < shares["high"].iloc[1]
        )
        missed.append((split.accepted["label"] == truth[split.accepted.index]).mean() < 0.9)
    assert sum(covered) >= 17 and sum(missed) <= 2 and "whole clusters" in split.gold_drawn


def test_ten_faultless_clusters_leave_room_for_a_wrong_one():
    cluster = pd.Series(np.arange(1500) // 15)
    truth = cluster % 2
    votes = cs.read_votes(pd.DataFrame(dict.fromkeys("abc", truth)), format="wide")
    share = fitted(truth[cluster < 10], votes, cluster).prevalence().loc[1]
    assert share["high"] - share["share"] > 0.15  # One in seven could have been missed.


def test_single_random_items_lose_nothing_by_their_clusters():
    votes, truth, cluster = conversations(np.random.default_rng(0))
    gold = truth.sample(300, random_state=0)
    splits = [fitted(gold, votes, given).triage(0.8) for given in (cluster // 10, None)]
    assert "clusters" not in splits[0].gold_drawn
    assert len(splits[0].accepted) > 0.8 * len(splits[1].accepted) > 500


def test_a_fold_holds_whole_clusters(fit):
    state = state_of(fit)
    evidence = state.calibration.evidence(state.adjusted, state.means)
    fold = pd.Series(_folds(GoldRows.of(state.calibration, state, evidence)))
    assert (fold.groupby(PROMPT[:300]).nunique() == 1).all() and fold.nunique() == 5


def test_an_audit_draws_whole_clusters(fit):
    drawn = PROMPT[fit.audit(41, seed=1, whole_clusters=True).index]
    assert len(drawn) == 40 and (drawn.value_counts() == 2).all() and drawn.min() >= 150
    with pytest.raises(cs.InputError, match="no clusters to draw"):
        fitted(None, clusters=None).audit(10, whole_clusters=True)


def test_the_gate_from_files(fit, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    VOTES.to_frame().to_csv("votes.csv", index=False)
    PASSED[:300].rename("label").to_csv("gold.csv", index_label="item")
    pd.DataFrame({"version": VERSION, "prompt": PROMPT}).to_csv("items.csv", index_label="item")
    for name, gold in (("with", "--audit gold.csv"), ("without", "")):
        assert (
            main(f"fit votes.csv {gold} --clusters items.csv --method cavi --out {name}".split())
            == 0
        )
    found = cs.load("with/fit.nc").difference("items.csv", "new", "old", of=True)
    assert found.low == pytest.approx(fit.difference(VERSION, "new", "old", of=True).low)

    def gate(folder, margin):
        groups = "--by items.csv --first new --second old --of True"
        return main(f"gate {folder} {groups} --margin {margin}".split())

    assert [gate("with", -found.low + step) for step in (0.001, -0.001)] == [0, 3]
    assert gate("without", 0.5) == 3 and "no audit checks" in capsys.readouterr().out
