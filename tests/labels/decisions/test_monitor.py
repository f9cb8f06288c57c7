"""Labelers' accuracy by period."""

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, as_kind

import crowdstan as cs

TRUTH = pd.Series(np.random.default_rng(0).integers(3, size=600))


def month(seed, lapses=()):
    """Labeler 1 answers at random in the weeks of the lapses."""
    rng = np.random.default_rng(seed)
    votes = accurate_crowd(TRUTH, rng, labelers=4, accuracy=0.75)
    week = votes["item"] % 4
    lapse = (votes["labeler"] == 1) & week.isin(lapses)
    votes.loc[lapse, "label"] = rng.integers(3, size=lapse.sum())
    return votes.assign(time=pd.Timestamp("2026-03-02") + pd.to_timedelta(week, "W"))


def marks(table):
    return [(name, period.week - 10) for name, period in table.index[table["changed"]]]


@pytest.mark.parametrize("kind", ["full", "yes-no"])
@pytest.mark.parametrize("lapses", [[0], [2], [2, 3]])
def test_only_the_lapses_are_marked(kind, lapses):
    fit = cs.CrowdModel().fit(as_kind(month(1, lapses), kind), method="cavi")
    assert marks(fit.monitor()) == [(1, week) for week in lapses]


def test_intervals_cover_and_clean_months_are_seldom_marked():
    tables = [cs.CrowdModel().fit(month(seed), method="cavi").monitor() for seed in range(20)]
    assert sum(table["changed"].any() for table in tables) <= 2
    every = pd.concat(tables)
    right = 0.75 + 0.25 / 3
    assert 0.82 < (every["accuracy_low"].le(right) & every["accuracy_high"].ge(right)).mean() < 0.97


def test_on_gold_it_is_the_plain_score():
    votes = month(2, [1])
    table = cs.CrowdModel().fit(votes, TRUTH, method="cavi").monitor()
    right = votes["label"] == votes["item"].map(TRUTH)
    plain = right.groupby([votes["labeler"], votes["time"]]).mean()
    assert table["accuracy"].to_numpy() == pytest.approx(plain.to_numpy(), abs=0.004)
    assert (table["votes"] == 150).all()


def test_it_survives_saving_and_shows_in_the_report(tmp_path):
    votes = month(1, [2])
    votes.loc[::10, "time"] = pd.NaT
    fit = cs.CrowdModel().fit(votes, method="cavi")
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(cs.load(tmp_path / "fit.nc").monitor("M"), fit.monitor("M"))
    assert fit.monitor()["votes"].sum() == votes["time"].count()
    fit.report(tmp_path / "report.html")
    assert "2026-03-16 to 2026-03-22" in (tmp_path / "report.html").read_text()
    assert cs.plots.monitor(fit).axes[0].get_title("left") == "1"
    for period in ("fortnight", "2W", None):
        with pytest.raises(cs.InputError, match="period"):
            fit.monitor(period)


def test_without_times_it_says_what_to_do():
    with pytest.raises(cs.InputError, match="column 'time'"):
        cs.CrowdModel().fit(month(1).assign(time="late"), method="cavi").monitor()


def test_a_change_in_the_mix_of_classes_is_nobodys_change():
    rng = np.random.default_rng(0)
    week = np.arange(2000) // 250
    rates = {"a": (0.6, 0.03), "b": (0.9, 0.1), "c": (0.9, 0.1)}
    marked = 0
    for _ in range(20):
        ill = rng.random(2000) < np.where(week == 3, 0.7, 0.1)
        wide = pd.DataFrame({j: rng.random(2000) < np.where(ill, *r) for j, r in rates.items()})
        wide["time"] = pd.Timestamp("2026-03-02") + pd.to_timedelta(week, "W")
        votes = wide.reset_index(names="item").melt(["item", "time"], None, "labeler", "label")
        marked += cs.CrowdModel().fit(votes, method="cavi").monitor()["changed"].any()
    assert marked <= 2
