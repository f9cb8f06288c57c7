"""The collapsed sampler, against enumeration, its own prior and NUTS; and the choice of method."""

import itertools

import numpy as np
import pytest
from helpers import full_votes, mean_of, sd_of, short_chains, task_of
from scipy import optimize, stats
from scipy.special import digamma, gammaln, softmax

import crowdstan as cs
from crowdstan import _machine
from crowdstan._engines import registry
from crowdstan._parts import pooled_kernel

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


def test_the_evidences_slopes_match_finite_differences():
    rng = np.random.default_rng(1)
    counts, effects = (
        rng.poisson(3, (3, 4, 2)) * rng.choice([0, 0.5, 1], (3, 4, 2)),
        rng.normal(size=(2, 3, 2)),
    )

    def evidence(x):
        slopes = np.zeros((3, 2)), np.zeros((4, 2))
        arguments = x[:6].reshape(3, 2), x[6:14].reshape(4, 2), effects, np.exp(x[14]), 0.1
        value, last = pooled_kernel.evidence(counts, *arguments, slopes, True)
        return value, np.concatenate([slopes[0].ravel(), slopes[1].ravel(), [last]])

    point = rng.normal(size=15)
    expected = optimize.approx_fprime(point, lambda x: evidence(x)[0], 1e-7)
    np.testing.assert_allclose(evidence(point)[1], expected, atol=1e-4)
    assert [pooled_kernel.digamma(x) for x in (0.01, 3.0)] == pytest.approx(digamma([0.01, 3]))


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


@pytest.mark.parametrize(
    ("sizes", "options", "method"),
    [
        ((300, 8, 3), {}, "nuts"),
        ((400, 400, 5), {}, "gibbs"),
        ((400, 400, 5), {"draws": 50, "warmup": 50}, "nuts"),
        ((400, 400, 5), {"adapt_delta": 0.9}, "nuts"),
        ((3000, 1200, 56), {}, "cavi"),
    ],
)
def test_auto_takes_the_first_method_that_is_quick(sizes, options, method, monkeypatch):
    monkeypatch.setattr(_machine, "usable_cores", lambda: 2)
    monkeypatch.setattr(registry, "slowness", lambda: 1)
    task = task_of(cs.CrowdModel(), cs.simulate.crowd(*sizes, seed=1).votes)
    assert registry.automatic(task, options) == method
    monkeypatch.setattr(registry, "slowness", lambda: 1000)
    assert registry.automatic(task, options) == ("nuts" if method == "nuts" else "cavi")
