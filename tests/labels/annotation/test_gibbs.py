"""The collapsed sampler, against enumeration, its own prior and NUTS."""

import itertools

import numpy as np
import pytest
from helpers import full_votes, mean_of, sd_of, short_chains
from scipy import optimize, stats
from scipy.special import digamma, gammaln, softmax

import crowdstan as cs
from crowdstan._labels.annotation.dirichlet import log_evidence
from crowdstan._labels.annotation.engines.gibbs_kernel import turn
from crowdstan._labels.annotation.parts.pooled_kernel import rising
from crowdstan._labels.annotation.parts.traits import Normal, TraitPrior
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.yes_no import YES_NO_KIND

pytestmark = short_chains


def test_repeated_votes_give_the_enumerated_posterior():
    rows = [(0, 0, 0), (0, 0, 0), (0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 1), (1, 1, 1), (2, 1, 0)]
    prior, every = (
        np.array([[0.6, 0.2], [0.3, 0.9]]),
        np.array(list(itertools.product([0, 1], repeat=3))),
    )
    scores = []
    for z in every:
        counts = np.tile(prior, (2, 1, 1))
        for item, labeler, label in rows:
            counts[labeler, z[item], label] += 1
        evidence = gammaln(counts).sum() - gammaln(counts.sum(axis=2)).sum()
        scores.append(evidence + gammaln(1 + np.bincount(z, minlength=2)).sum())
    fit = cs.DawidSkeneModel(prior).fit(full_votes(rows), method="gibbs", seed=1, draws=6000)
    np.testing.assert_allclose(fit.probabilities[1], softmax(scores) @ every, atol=0.015)


@pytest.mark.parametrize("chances", [[0.5, 0.5], [0.9, 0.1], [0.05, 0.6, 0, 0.35]])
def test_a_turn_keeps_the_distribution_and_stays_put_less_than_a_fresh_draw(chances):
    chances, uniforms = np.array(chances), (np.arange(4000) + 0.5) / 4000
    moves = [
        np.bincount([turn(chances, old, u) for u in uniforms], minlength=len(chances)) / 4000
        for old in range(len(chances))
    ]
    np.testing.assert_allclose(chances @ moves, chances, atol=0.001)
    assert chances @ np.diag(moves) < chances @ chances - 0.01


@pytest.mark.parametrize("x", [0.01, 3.0, 5.99, 40.0])
@pytest.mark.parametrize("count", [1, 8, 9, 0.5, 3000])
def test_the_rising_factorial_matches_scipy(x, count):
    value, product, slope = rising(x, float(count))
    assert value + np.log(product) == pytest.approx(gammaln(x + count) - gammaln(x), abs=1e-7)
    assert slope == pytest.approx(digamma(x + count) - digamma(x), abs=1e-7)


def test_the_pooled_density_is_the_dirichlet_evidence_and_has_its_slope():
    rng = np.random.default_rng(1)
    shapes = {FULL_KIND: FULL_KIND.shape(4, 3), YES_NO_KIND: YES_NO_KIND.shape(4, 3)}
    counts = {kind: rng.poisson(6, s) * rng.choice([0, 0.5, 1], s) for kind, s in shapes.items()}
    effects = {kind: rng.normal(size=(2, s[0], s[2] * s[3])) for kind, s in shapes.items()}
    size = 9 + 18 + 2 + 8
    prior = TraitPrior(effects, Normal(np.zeros(size), np.ones(size)), 3)

    def plainly(x):
        cells = prior.cells(x)
        return sum(log_evidence(cells[kind], counts[kind]) for kind in cells) - x @ x / 2

    point = rng.normal(size=size)
    value, slope = prior.target(counts)(point)
    assert value == pytest.approx(plainly(point))
    np.testing.assert_allclose(slope, optimize.approx_fprime(point, plainly, 1e-7), atol=1e-4)


def test_simulation_based_calibration():
    """Votes come from the model's own prior, so each true value's rank must be uniform."""
    model, ranks = cs.CrowdModel(robust=False, class_prior=5), []
    for seed in range(100):
        crowd = cs.simulate.crowd(16, 3, 2, gold=8, kind="both", look_alikes=True, seed=seed)
        votes = cs.read_votes(crowd.votes, classes=[0, 1])
        fit = model.fit(
            votes, crowd.gold, method="gibbs", seed=seed, chains=1, warmup=60, draws=196
        )
        draws = {name: fit.posterior[name].to_numpy()[0, ::4] for name in crowd.parameters}
        ranks.append(
            [(draws[n] < x).reshape(49, -1)[:, 0].sum() for n, x in crowd.parameters.items()]
        )
    for column in np.transpose(ranks):
        assert stats.chisquare(np.bincount(column // 10, minlength=5)).pvalue > 0.003


def test_it_matches_nuts_on_mixed_votes(mixed_fit):
    exact, ours = mixed_fit("nuts"), mixed_fit("gibbs")
    assert ours.diagnostics.converged and set(ours.posterior) == set(exact.posterior)
    for name in exact.posterior:
        assert np.abs((mean_of(ours, name) - mean_of(exact, name)) / sd_of(exact, name)).max() < 0.2
        assert np.median(sd_of(ours, name) / sd_of(exact, name)) == pytest.approx(1, abs=0.1)
    assert ours.to_arviz()["sample_stats"]["lp"].shape == (4, 1000)
