import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, covered, full_votes, mean_of
from scipy import optimize
from scipy.special import softmax

import crowdstan as cs
from crowdstan._labels.annotation.parts import look_alikes
from crowdstan._labels.annotation.parts import pooled_prior as pooling
from crowdstan._labels.fitting.state import state_of
from crowdstan._reading.kinds.full import FULL_KIND


def test_pooling_gradient_matches_finite_differences(mixed_fit):
    factor = state_of(mixed_fit("cavi")).posterior.factors.labelers
    point = np.random.default_rng(1).normal(factor.mode.flat(), 0.3)
    seen = {kind: pooling.OccupiedCounts.of(kind, counts) for kind, counts in factor.counts.items()}
    expected = optimize.approx_fprime(
        point, lambda flat: pooling.objective(factor.mode.like(flat), seen), 1e-6
    )
    found = pooling.derivatives(factor.mode.like(point), seen)[0].flat()
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_pooling_objective_is_the_dirichlet_multinomial_evidence():
    rng = np.random.default_rng(1)
    pool = pooling.PooledPrior.typical((FULL_KIND,), 6, 4)
    pool = pool.like(rng.normal(pool.flat()))
    counts = rng.poisson(0.4, FULL_KIND.shape(6, 4))
    expected = pool.log_density()
    for j, k in np.ndindex(6, 4):
        shares = softmax(pool.crowd[FULL_KIND][:, 0, 0, k] + pool.skill[j] * np.eye(4)[k])
        prior, row = 0.1 + np.exp(pool.log_concentration[FULL_KIND]) * shares, counts[:, j, 0, k]
        for answer in np.repeat(range(4), row):  # Pólya's urn.
            expected += np.log(prior[answer] / prior.sum())
            prior[answer] += 1
    found = pooling.objective(pool, {FULL_KIND: pooling.OccupiedCounts.of(FULL_KIND, counts)})
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("by_class", [False, True])
def test_look_alike_update_finds_what_an_optimiser_finds(by_class):
    unlabeled, gold = np.array([900.0, 80, 20]), np.array([[9.0, 3, 0], [1, 6, 0], [0, 1, 4]])

    def loss(free):
        pi, passes = softmax(free[:3]), softmax(free[3:].reshape(3, 3), axis=1)
        fit = (
            unlabeled @ np.log(pi @ passes)
            + ((gold + 8 * np.eye(3) + 1 / 3) * np.log(passes)).sum()
        )
        return -fit - (1 + (not by_class) * gold.sum(axis=1)) @ np.log(pi)

    best, factor = optimize.minimize(loss, np.append(np.zeros(3), 3 * np.eye(3))).x, None
    for _ in range(20):
        factor = look_alikes.raise_elbo(
            np.vstack([unlabeled, gold]), factor, np.ones(3), 8, gold_by_class=by_class
        )
    found = look_alikes.from_reverse(
        factor.concentration / factor.concentration.sum(), factor.true_given_apparent()
    )
    np.testing.assert_allclose(found["pi"], softmax(best[:3]), atol=1e-3)
    np.testing.assert_allclose(
        found["look_alike"], softmax(best[3:].reshape(3, 3), axis=1), atol=2e-3
    )


@pytest.mark.parametrize(("method", "least"), [("nuts", 0.83), ("cavi", 0.78), ("advi", 0.72)])
def test_intervals_cover_the_simulated_truth(mixed, mixed_fit, method, least):
    fit = mixed_fit(method, robust=False)
    assert fit.diagnostics.converged
    assert least < covered(fit, mixed.parameters).mean() < 0.97


@pytest.mark.parametrize("method", ["cavi", "advi"])
def test_approximations_agree_with_nuts(mixed_fit, method):
    exact, rough = mixed_fit("nuts"), mixed_fit(method)
    assert (rough.labels["label"] == exact.labels["label"]).mean() > 0.98
    np.testing.assert_allclose(rough.look_alikes, exact.look_alikes, atol=0.03)
    np.testing.assert_allclose(rough.labelers["accuracy"], exact.labelers["accuracy"], atol=0.02)


def test_both_kinds_together_beat_either_alone():
    crowd = cs.simulate.crowd(1500, 8, 4, gold=60, kind="both", labelers_per_item=2, seed=1)
    full = crowd.votes["label"].notna()
    both, *alone = (
        cs.CrowdModel().fit(votes, crowd.gold, method="cavi").evaluate(crowd.truth).log_loss
        for votes in (crowd.votes, crowd.votes[full], crowd.votes[~full])
    )
    assert both < min(alone) - 0.03


def test_a_labeler_with_five_votes_gets_the_crowds_level_and_a_wide_interval():
    rng = np.random.default_rng(1)
    z = rng.integers(3, size=300)
    votes = pd.concat([accurate_crowd(z, rng), full_votes([(i, 99, z[i]) for i in range(5)])])
    pooled, alone = (
        cs.CrowdModel(pooling=p, robust=False).fit(votes, method="cavi").labelers
        for p in (True, False)
    )
    width = pooled["accuracy_high"] - pooled["accuracy_low"]
    assert abs(pooled["accuracy"][99] - 0.93) < 0.08 < abs(alone["accuracy"][99] - 0.93)
    assert width[99] > 3 * width.drop(99).max()


def test_look_alikes_are_found_reported_and_cap_confidence():
    rng = np.random.default_rng(1)
    z = rng.integers(3, size=900)
    votes = accurate_crowd(np.where((z == 0) & (rng.random(900) < 0.3), 1, z), rng)
    truth = pd.Series(z)
    aware = cs.CrowdModel(robust=False).fit(votes, audit=truth[:300], method="cavi")
    naive = cs.CrowdModel(look_alikes=False, robust=False).fit(votes, truth[:300], method="cavi")
    assert aware.look_alikes.loc[0, 1] == pytest.approx(0.3, abs=0.08)
    assert "of '0' items pass for '1'" in repr(aware)
    assert aware.evaluate(truth).calibration_error < 0.04
    assert aware.evaluate(truth).log_loss < naive.evaluate(truth).log_loss / 1.5
    assert naive.look_alikes is None
    default = cs.CrowdModel().fit(votes, audit=truth[:300], method="cavi")
    assert default.look_alikes.loc[0, 1] == pytest.approx(0.3, abs=0.08)


def test_without_gold_the_summary_says_that_confidence_is_optimistic(mixed):
    assert "can't be seen" in repr(cs.CrowdModel().fit(mixed.votes, method="cavi"))
    fit = cs.CrowdModel(robust=False).fit(mixed.votes, method="cavi")
    assert "optimistic" in repr(fit) and "gold items per class" in repr(fit)
    assert fit.look_alikes is None and "look_alike" not in fit.posterior


@pytest.mark.parametrize("layer", [True, False])
def test_gold_picked_by_class_says_nothing_of_prevalence(layer):
    z = np.append(np.repeat([0, 1, 2], 60), np.repeat([0, 1, 2], [160, 20, 20]))
    votes, gold = accurate_crowd(z, np.random.default_rng(1)), pd.Series(z[:180])
    by_class, at_random, default = (
        mean_of(cs.CrowdModel(look_alikes=layer, **how).fit(votes, gold, method="cavi"), "pi")
        for how in ({"gold_by_class": True, "robust": False}, {"robust": False}, {})
    )
    assert default[0] == pytest.approx(220 / 380, abs=0.03)  # By the votes on all items.
    assert by_class[0] == pytest.approx(0.8, abs=0.03)
    assert at_random[0] == pytest.approx(220 / 380, abs=0.03)


def test_a_rare_class_survives_a_little_gold():
    z = np.repeat([0, 1, 2], [1000, 980, 20])
    fit = cs.CrowdModel().fit(
        accurate_crowd(z, np.random.default_rng(1), 5), pd.Series(z).iloc[::40], method="cavi"
    )
    assert fit.evaluate(pd.Series(z)).per_class.loc[2, "recall"] > 0.8
