"""Triage and shares, on a crowd that breaks the model."""

import numpy as np
import pandas as pd
import pytest
from fooled_crowd import GROUP, TRUTH, fitted, without_gold
from helpers import accurate_crowd, full_votes
from scipy import stats

import crowdstan as cs
from crowdstan._auditing.triage import _best_start, _chance, _next_step, _Part


@pytest.mark.parametrize("model", [cs.CrowdModel, cs.DawidSkeneModel])
@pytest.mark.parametrize("hard", [0, 100], ids=["random", "and the least confident"])
def test_bounds_hold_where_the_model_is_wrong(hard, model):
    missed, accepted, covered = [], [], []
    reviewed, shares = (
        TRUTH[without_gold().labels.nsmallest(hard, "confidence").index],
        TRUTH.groupby(GROUP).value_counts(normalize=True),
    )
    for seed in range(30):
        fit = fitted(TRUTH[without_gold().audit(200, seed).index], model, reviewed)
        split, table = fit.triage(0.9), fit.prevalence(by=GROUP)
        assert (
            split.checked
            and len(split.accepted) + len(split.review) == (~fit.labels["is_gold"]).sum()
        )
        missed.append((split.accepted["label"] == TRUTH[split.accepted.index]).mean() < 0.9)
        accepted.append(len(split.accepted))
        covered.append(shares.reindex(table.index).between(table["low"], table["high"]).mean())
    assert sum(missed) <= 4 and np.mean(accepted) > 150 and 0.86 < np.mean(covered) < 0.995


def test_the_test_is_fishers():
    assert _chance(2, 60, 300, 31) == pytest.approx(
        stats.fisher_exact([[2, 58], [31, 269]], "less").pvalue
    )


@pytest.mark.parametrize("sort", ["none", "random", "hard", "easy", "by class"])
def test_without_an_audit_nothing_is_called_checked(sort):
    ranked = without_gold().labels["confidence"].sort_values().index
    chosen = {
        "none": [],
        "random": TRUTH.sample(150, random_state=0).index,
        "hard": ranked[:150],
        "easy": ranked[-150:],
        "by class": TRUTH.groupby(TRUTH).head(25).index,
    }
    fit = fitted(gold=TRUTH[chosen[sort]])
    split = fit.triage(0.9)
    assert not split.checked and np.isnan(split.precision_low) and "unchecked" in repr(split)
    with pytest.warns(cs.CrowdstanWarning, match="the crowd's view"):
        assert fit.prevalence()["share"].sum() == pytest.approx(1)


def test_too_little_gold_accepts_nothing_and_says_how_much_is_needed():
    split = fitted(TRUTH[:12]).triage(0.85)
    assert (
        split.checked
        and not len(split.accepted)
        and f"{split.gold_needed} more items" in split.advice
    )
    assert len(fitted(TRUTH[: 12 + 2 * split.gold_needed]).triage(0.85).accepted) > 300
    with pytest.raises(cs.InputError, match="precision must lie between 0 and 1"):
        fitted().triage(95)


def test_gold_that_costs_more_than_it_saves_is_not_urged():
    assert "would cost no more" not in fitted(TRUTH[:12]).triage(0.85).advice
    few = accurate_crowd(np.arange(20) % 3, np.random.default_rng(1))
    split = cs.CrowdModel().fit(few, method="cavi").triage(0.85, confidence=0.99)
    assert split.gold_needed == 20 and "would cost no more" in split.advice


def test_more_confidence_accepts_fewer_labels():
    fit = fitted(TRUTH[:200])
    counts = [len(fit.triage(0.9, confidence).accepted) for confidence in (0.5, 0.8, 0.9999)]
    assert counts[0] > counts[1] > counts[2]


@pytest.mark.parametrize(("gold", "accepted"), [(22, 0), (23, 977)])
def test_faultless_gold_certifies_from_the_size_at_which_fishers_test_passes(gold, accepted):
    """Were 98 of the others wrong, 23 gold items would all be right with a chance under 0.1."""
    truth = pd.Series(np.arange(1000) % 2)
    votes = full_votes([(i, j, z) for i, z in truth.items() for j in range(3)])
    tolerated = (1000 - gold) // 10
    assert (stats.hypergeom.pmf(0, 1000, tolerated + 1, gold) <= 0.1) == bool(accepted)
    split = cs.CrowdModel().fit(votes, audit=truth[:gold], method="cavi").triage(0.9, 0.9)
    assert len(split.accepted) == accepted


def test_a_promise_for_each_class_does_not_hide_a_poor_rare_one():
    rng = np.random.default_rng(1)
    truth = pd.Series(rng.choice(3, 3000, p=[0.5, 0.47, 0.03]))
    seen = truth.mask((truth == 0) & (rng.random(3000) < 0.06), 2)  # Half of the rare labels err.
    votes = cs.read_votes(accurate_crowd(seen, rng, labelers=5))
    blind = cs.CrowdModel().fit(votes, method="cavi")
    sheet = blind.audit(450, seed=1, by=blind.labels["label"]).assign(label=truth)
    fit = cs.CrowdModel().fit(votes, sheet, method="cavi")

    def precisions(split):
        labels = split.accepted["label"]
        return (labels == truth[labels.index]).groupby(labels).mean()

    assert precisions(fit.triage(0.9))[2] < 0.8
    split = fit.triage(0.9, per_class=True)
    assert precisions(split).index.tolist() == [0, 1] and precisions(split).min() > 0.9
    assert "No label '2' is accepted" in split.advice and len(split.accepted) > 2000
    assert not blind.triage(0.9, per_class=True).checked


def test_the_advice_names_the_audit_and_weighs_it_against_a_review():
    part = _Part(np.arange(0), aim=250)
    assert "by audit, should back 250" in _next_step([part], 100, 1000, 0)[0]
    assert "audit(n, by=" in _next_step([part, part], 100, 1000, 0)[0]
    # A quarter of 100 gold items falls among the 250 labels, which spares 25 reviews.
    assert "About 100 more" in _next_step([part], 100, 1000, 224)[0]
    assert "About" not in _next_step([part._replace(aim=24)], 1000, 1000, 0)[0]
    assert "would cost no more" in _next_step([part], 100, 1000, 225)[0]


@pytest.mark.parametrize(("gold", "accepted"), [(50, False), (58, True)])
def test_promises_for_two_classes_share_the_chance_of_failing(gold, accepted):
    """Faultless gold backs one promise from 23 items of a class, and each of two from 28."""
    truth = pd.Series(np.arange(1000) % 2)
    votes = full_votes([(i, j, z) for i, z in truth.items() for j in range(3)])
    fit = cs.CrowdModel().fit(votes, audit=truth[:gold], method="cavi")
    assert bool(len(fit.triage(0.9, per_class=True).accepted)) == accepted


def test_the_first_test_is_the_one_that_accepts_most_on_average():
    sizes, allowed, counts = np.array([22, 100]), np.array([0, 6]), np.array([200, 1000])
    # The first 22 are free of errors in 51% of draws, and the 100 have at most six in 97%.
    assert _best_start(sizes, np.array([0.03, 0.03]), allowed, counts) == 1
    assert _best_start(sizes, np.array([0.0, 0.08]), allowed, counts) == 0


@pytest.mark.parametrize(
    "counts", [(0, 40, 160, 9), (3, 200, 10**6, 50_001), (2, 3, 1, 1), (5, 3, 9, 2)]
)
def test_fishers_test_agrees_with_scipy(counts):
    from scipy.stats import hypergeom

    from crowdstan._auditing.triage import _chance

    errors, gold, others, theirs = counts
    assert _chance(*counts) == pytest.approx(
        hypergeom.cdf(errors, gold + others, errors + theirs, gold)
    )
