import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import mean_of, sd_of
from scipy import stats
from scipy.special import betaln, log_ndtr

import crowdstan as cs
from crowdstan._bbmc import gibbs
from crowdstan._bbmc.gibbs_kernel import positive_normal
from crowdstan._bbmc.gibbs_pairs import recombine_pairs
from crowdstan._bbmc.gibbs_rows import log_phi
from crowdstan._inference.engines import extending


@pytest.mark.parametrize("mean", [-9.0, -1.0, 0.0, 2.0])
def test_latents_are_truncated_normals(mean):
    rng = np.random.default_rng(1)
    draws = [positive_normal(mean, rng) for _ in range(4000)]
    assert stats.kstest(draws, stats.truncnorm(-mean, np.inf, loc=mean).cdf).pvalue > 0.01


def test_the_table_of_log_phi_matches_scipy():
    margins = np.linspace(-40, 12, 2001)
    np.testing.assert_allclose(list(map(log_phi, margins)), log_ndtr(margins), 2e-6, 2e-6)


def test_recombining_pairs_keeps_the_joint_distribution():
    """A state from the prior, with votes from that state, is a draw from their posterior."""
    rng, states = np.random.default_rng(1), []
    while len(states) < 6000:
        z = (rng.random((6, 3)) < rng.beta(0.7, 1, 3)).astype(np.int8)
        gamma, x = rng.normal(size=(3, 2)), rng.normal(size=(6, 30, 2))
        votes = np.sign(np.einsum("jvd,jd->jv", x, z @ gamma) + rng.normal(size=(6, 30)))
        signed, pair = (x * votes[..., None]).reshape(-1, 2), []
        for _ in range(2):
            fit = log_ndtr(np.einsum("jvd,jd->jv", signed.reshape(x.shape), z @ gamma)).sum()
            pair.append([fit, z.sum(), z[0].sum(), z[-1].sum(), (z.sum(axis=0) ** 2).sum()])
            pair[-1].append((gamma**2).sum())
            recombine_pairs(signed, np.arange(7) * 30, 0.7, 1.0, z, gamma, rng)
        states.append(np.subtract(*pair))
    assert (np.array(states) != 0).mean(axis=0).min() > 0.1
    assert stats.ttest_1samp(states, 0).pvalue.min() > 0.002


def test_gibbs_matches_enumeration_and_quadrature():
    """Three labelers, three preferences, one feature: all 512 Z, and gamma on a grid."""
    rng, alpha, sigma = np.random.default_rng(1), 2.0, 1.3
    x = rng.normal(size=10)
    votes = np.sign(np.outer([1.5, 1.0, -0.7], x) + rng.normal(size=(3, 10)))
    axis = np.linspace(-6, 6, 41)
    gamma = np.array(list(itertools.product(axis, repeat=3)))
    patterns = np.array(list(itertools.product([0, 1], repeat=3)))
    beta = patterns @ gamma.T
    likelihood = [np.exp(log_ndtr(beta[..., None] * (x * row)).sum(axis=2)) for row in votes]
    prior = np.exp(-(gamma**2).sum(axis=1) / (2 * sigma**2))

    total, first, second, shared = 0.0, np.zeros(3), np.zeros(3), np.zeros((3, 3))
    for rows in map(list, itertools.product(range(8), repeat=3)):
        z = patterns[rows]
        weight = prior * np.exp(betaln(z.sum(axis=0) + alpha / 3, 4 - z.sum(axis=0)).sum())
        weight = weight * np.prod([likelihood[j][row] for j, row in enumerate(rows)], axis=0)
        total += weight.sum()
        first, second = first + beta[rows] @ weight, second + beta[rows] ** 2 @ weight
        shared += z @ z.T * weight.sum()

    table = pd.DataFrame(
        {"item": np.tile(range(10), 3), "labeler": np.repeat(range(3), 10), "label": votes.ravel()}
    )
    model = cs.PreferenceModel(3, alpha, sigma, intercept=False, standardize=False)
    fit = model.fit(table, pd.DataFrame({"x": x}), seed=1, draws=15_000)
    np.testing.assert_allclose(mean_of(fit, "beta")[:, 0], first / total, atol=0.02)
    sd = np.sqrt(second / total - (first / total) ** 2)
    np.testing.assert_allclose(sd_of(fit, "beta")[:, 0], sd, rtol=0.03)
    np.testing.assert_allclose(fit.shared_preferences, shared / total, atol=0.02)


def test_gibbs_matches_stan():
    rng = np.random.default_rng(1)
    x = pd.DataFrame({"x": rng.normal(size=25)})
    slopes = [1.2, 1.2, 0.3, -0.8]
    votes = pd.DataFrame(np.ndindex(25, 4), columns=["item", "labeler"])
    votes["label"] = (np.outer(x, slopes) + rng.normal(size=(25, 4))).ravel() > 0
    model = cs.PreferenceModel(max_preferences=3)
    gibbs = model.fit(votes, x, seed=1, draws=5000)
    stan = model.fit(votes, x, "nuts", seed=1, warmup=500, draws=1500, adapt_delta=0.9)
    np.testing.assert_allclose(mean_of(stan, "beta"), mean_of(gibbs, "beta"), atol=0.05)
    np.testing.assert_allclose(sd_of(stan, "beta"), sd_of(gibbs, "beta"), rtol=0.1)


def test_advi_lands_near_gibbs(opinions, opinions_fit):
    fit = cs.PreferenceModel(max_preferences=3).fit(
        opinions.votes, opinions.features, "advi", seed=1
    )
    assert fit.diagnostics.max_rhat is None
    np.testing.assert_allclose(mean_of(fit, "beta"), mean_of(opinions_fit, "beta"), atol=0.25)


def test_the_slides_synthetic_study_is_recovered():
    study = cs.simulate.preferences(seed=2)
    fit = cs.PreferenceModel(intercept=False, standardize=False).fit(
        study.votes, study.features, seed=2
    )
    assert fit.diagnostics.converged
    assert np.sqrt(np.mean((mean_of(fit, "beta") - study.parameters["beta"]) ** 2)) < 0.09
    z = study.parameters["z"]
    assert np.corrcoef(fit.shared_preferences.to_numpy().ravel(), (z @ z.T).ravel())[0, 1] > 0.9


@pytest.mark.filterwarnings("ignore::crowdstan.ConvergenceWarning")
@pytest.mark.parametrize("seed", [1, 2])
def test_every_chain_finds_every_preference_among_many_features(seed):
    study = cs.simulate.preferences(features=40, preferences=3, seed=seed)
    model = cs.PreferenceModel(intercept=False, standardize=False)
    fit = model.fit(study.votes, study.features, seed=1, warmup=100, draws=100)
    error = fit.posterior["beta"].mean("draw") - study.parameters["beta"]
    assert np.sqrt((error**2).mean(["labeler", "feature"])).max() < 0.25  # One missed costs 0.5.


@pytest.mark.filterwarnings("ignore::crowdstan.ConvergenceWarning")
@pytest.mark.parametrize(("scale", "sigma"), [(1e5, 1.0), (1.0, 1e5), (1e-9, 1.0), (1.0, 1e-6)])
def test_extreme_scales_with_twin_features_stay_finite(opinions, scale, sigma):
    features = scale * opinions.features.assign(twin=opinions.features["x1"])
    model = cs.PreferenceModel(sigma=sigma, standardize=False)
    fit = model.fit(opinions.votes, features, seed=1, warmup=20, draws=20)
    assert np.isfinite(fit.predict_proba(features, labeler=0)).all(axis=None)


def test_a_scale_beyond_floating_point_is_refused_and_cant_hang_the_sampler(opinions):
    with pytest.raises(cs.InputError, match="standardize=True"):
        cs.PreferenceModel(standardize=False).fit(opinions.votes, 1e9 * opinions.features)
    assert np.isnan(positive_normal(np.nan, np.random.default_rng(1)))


def test_chains_run_on_unless_draws_are_given(opinions, monkeypatch):
    monkeypatch.setitem(gibbs.LIMITS, "least_ess", 10**6)
    monkeypatch.setattr(extending, "MAX_EXTENSION", 2)
    model = cs.PreferenceModel(max_preferences=3)
    with pytest.warns(cs.ConvergenceWarning) as caught:
        for options in ({}, {"draws": 1000}):
            model.fit(opinions.votes, opinions.features, seed=1, **options)
    assert ["extended to 2" in str(warning.message) for warning in caught] == [True, False]
