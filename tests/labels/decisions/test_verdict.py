"""The verdict's range holds the real share of wrong labels, and its level rests on the range."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpus import corpus
from helpers import accurate_crowd
from scipy import stats

import crowdstan as cs

CROWDS = Path(__file__).parents[2] / "fixtures" / "crowds"


def holds(fit, truth):
    return fit.verdict.error_low <= 1 - fit.evaluate(truth).accuracy <= fit.verdict.error_high


def misled(share, items=1000):
    """Five good labelers, all of whom see the wrong class in this share of the items."""
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(3, size=items))
    seen = (truth + (rng.random(items) < share) * rng.integers(1, 3, items)) % 3
    return cs.read_votes(accurate_crowd(seen, rng, labelers=5, accuracy=0.97)), truth


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (cs.CrowdModel(), ["err independently", "share mistakes"]),
        (cs.DawidSkeneModel(), ["If the model holds"]),
    ],
)
def test_without_gold_it_names_its_assumptions(model, words):
    fit = model.fit(CROWDS / "good_panel.csv", method="cavi")
    assert holds(fit, CROWDS / "good_panel_truth.csv") and fit.verdict.level == "doubtful"
    assert fit.verdict.error_low > 0.02 and fit.verdict.error_high < 0.35
    assert all(own in str(fit.verdict) for own in words)


def test_with_gold_it_is_the_exact_binomial_interval():
    votes, truth = misled(0.1, items=20_000)
    fit = cs.CrowdModel().fit(votes, audit=truth[:100], method="cavi")
    wrong = (cs.majority_vote(votes)["label"] != truth)[:100].sum()
    exact = stats.binomtest(int(wrong), 100).proportion_ci(0.9)
    assert (fit.verdict.error_low, fit.verdict.error_high) == pytest.approx(exact, abs=0.002)


def test_a_lucky_handful_of_gold_seldom_earns_trust():
    votes, truth = misled(0.15)
    golds = (truth.sample(20, random_state=seed) for seed in range(40))
    fits = [cs.CrowdModel().fit(votes, audit=gold, method="cavi") for gold in golds]
    assert sum(fit.verdict.level == "good" for fit in fits) <= 3
    assert sum(holds(fit, truth) for fit in fits) >= 34


@pytest.mark.parametrize(("share", "level"), [(0.03, "good"), (0.17, "doubtful"), (0.35, "poor")])
def test_the_level_follows_mistakes_that_only_gold_shows(share, level):
    votes, truth = misled(share)
    assert cs.CrowdModel().fit(votes, audit=truth[:200], method="cavi").verdict.level == level


def test_gold_that_was_picked_gives_no_interval():
    votes, truth = misled(0.03)
    fit = cs.CrowdModel().fit(votes, truth[truth == 0][:60], method="cavi")
    assert "err independently" in str(fit.verdict)


def test_the_range_on_the_public_sets(real):
    fits = {name: cs.CrowdModel().fit(data.votes, method="cavi") for name, data in corpus().items()}
    held = {name: holds(fit, corpus()[name].truth) for name, fit in fits.items()}
    assert np.mean(list(held.values())) >= 0.85 and held["quiz_science"]
    assert np.mean([f.verdict.error_high - f.verdict.error_low for f in fits.values()]) < 0.43


def test_a_plain_model_gives_one_figure_which_gold_backs(real):
    data = real.catalina()
    fit = cs.YesNoModel().fit(data.votes, audit=data.gold, method="cavi")
    wrong = 317 * (1 - fit.evaluate(data.truth).accuracy)
    assert fit.verdict.expected_errors == pytest.approx(wrong, rel=0.6)
    assert f"expect about {fit.verdict.expected_errors:.0f} wrong" in repr(fit)


def test_the_summary_leads_with_the_verdict_and_gives_the_errors_once(mixed_fit):
    fit = mixed_fit("cavi")
    assert repr(fit).splitlines()[0] == str(fit.verdict) and repr(fit).count("expect about") == 1
