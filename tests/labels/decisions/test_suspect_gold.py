"""Gold that is partly wrong."""

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd

import crowdstan as cs

TRUTH = pd.Series(np.arange(900) % 3)
VOTES = cs.read_votes(accurate_crowd(TRUTH, np.random.default_rng(0), labelers=6, accuracy=0.8))
GOLD = TRUTH[:200].mask(TRUTH[:200].index < 20, (TRUTH + 1) % 3)


@pytest.mark.parametrize("model", [cs.CrowdModel, cs.DawidSkeneModel])
def test_wrong_gold_is_ranked_first_and_never_overruled(model, tmp_path):
    with pytest.warns(cs.CheckWarning, match="suspect_gold"):
        fit = model().fit(VOTES, audit=GOLD, method="cavi")
    found = fit.suspect_gold[:20].query("item < 20")
    assert len(found) >= 18 and (found["suggested"] == TRUTH[found.index]).all()
    assert 12 < fit.suspect_gold["chance_wrong"].sum() < 25
    assert (fit.labels["label"][:200] == GOLD).all()
    advice = fit.triage(0.95).advice
    assert "suspect_gold" in advice and "more gold" not in advice and "more votes" not in advice
    fit.report(tmp_path / "report.html")
    assert "Gold to recheck" in (tmp_path / "report.html").read_text()
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(cs.load(tmp_path / "fit.nc").suspect_gold, fit.suspect_gold)


@pytest.mark.parametrize("size", [0, 1, 200])
def test_right_gold_passes(size):
    fit = cs.CrowdModel().fit(VOTES, TRUTH[:size], method="cavi")
    assert fit.checks["passed"]["suspect_gold"] and len(fit.suspect_gold) == size
    assert "suspect_gold" not in fit.triage(0.95).advice


def test_mistakes_that_judges_share_are_not_blamed_on_gold(real):
    data = real.judges("summeval_relevance")
    fit = cs.CrowdModel().fit(
        data.votes, audit=data.truth.sample(200, random_state=0), method="cavi"
    )
    assert fit.checks["passed"]["suspect_gold"] and fit.suspect_gold["chance_wrong"].mean() < 0.05
