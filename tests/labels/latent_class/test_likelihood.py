"""The latent class model's likelihood and posterior, against calculations of their own."""

import cmdstanpy
import numpy as np
import pandas as pd
import pytest
from helpers import mean_of, sd_of, short_chains, task_of
from scipy import stats
from scipy.special import expit, logit

import crowdstan as cs
from crowdstan._inference.engines.cmdstan.build import executable

pytestmark = short_chains
SHORT = {"seed": 1, "chains": 2, "warmup": 150, "draws": 100}
MODEL = cs.LatentClassModel("x + C(device)", "age")
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(120)


def mixed_votes():
    """Three classes, both kinds of vote, repeats, and from 1 to 20 votes on an item."""
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(30), np.append(rng.integers(1, 9, 29), 20))
    truth = item % 3
    seen = np.where(rng.random(len(item)) < 0.75, truth, rng.integers(3, size=len(item)))
    asked = pd.Series(rng.integers(3, size=len(item))).where(rng.random(len(item)) < 0.5)
    columns = {
        "item": item,
        "labeler": rng.integers(4, size=len(item)),
        "question": asked.astype("Int64"),
        "answer": (asked == seen).astype("boolean").where(asked.notna()),
        "label": pd.Series(seen, dtype="Int64").where(asked.isna()),
        "x": rng.normal(5, 2, len(item)),
        "device": rng.choice(["desk", "phone"], len(item)),
        "age": rng.normal(40, 9, 30)[item],
    }
    return pd.DataFrame(columns)


TABLE = mixed_votes()
VOTES = cs.read_votes(TABLE, classes=range(3), repeats="all")


def by_definition(draw):
    """The probability of each item's class and votes, and its mean difficulty given both."""
    x = pd.DataFrame({"x": TABLE["x"], "phone": TABLE["device"] == "phone"}).astype(float)
    shifts = (x - x.mean()) @ draw["accuracy_effect"].to_numpy()
    ages = TABLE.groupby("item")["age"].first()
    effects = np.append(0, draw["prevalence_effect"])
    shares = draw["base_pi"].to_numpy() * np.exp(np.outer(ages - ages.mean(), effects))
    joint = (shares / shares.sum(axis=1, keepdims=True))[..., None] * WEIGHTS / WEIGHTS.sum()
    for vote, shift in zip(TABLE.itertuples(), shifts, strict=True):
        own = draw.sel(labeler=vote.labeler)
        full = pd.isna(vote.question)
        log_odds = own["log_odds"].sel(question="which class" if full else f"{vote.question}?")
        confusion = own["confusion"].to_numpy()
        for k, value in enumerate(log_odds.to_numpy()):
            right = expit(value + shift - float(draw["difficulty_sd"]) * NODES)
            if not full:
                joint[vote.item, k] *= right if vote.answer == (vote.question == k) else 1 - right
            elif vote.label == k:
                joint[vote.item, k] *= right
            else:
                joint[vote.item, k] *= (
                    (1 - right) * confusion[k, vote.label] / (1 - confusion[k, k])
                )
    return joint.sum(axis=2), joint @ NODES / joint.sum(axis=2)


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(VOTES, **SHORT)


def test_the_pointwise_log_likelihood_is_the_models(fit):
    pointwise = fit.to_arviz().log_likelihood["votes"]
    for at in ({"chain": 0, "draw": 3}, {"chain": 1, "draw": 77}):
        joint, _ = by_definition(fit.posterior.isel(at))
        np.testing.assert_allclose(pointwise.isel(at), np.log(joint.sum(axis=1)), atol=2e-3)


def test_the_labels_and_difficulties_are_means_over_the_draws():
    few = MODEL.fit(VOTES, **SHORT | {"chains": 1, "draws": 6})
    each = [by_definition(few.posterior.isel(chain=0, draw=s)) for s in range(6)]
    joint, difficulty = np.swapaxes(each, 0, 1)
    chances = joint / joint.sum(axis=2, keepdims=True)
    np.testing.assert_allclose(few.probabilities, chances.mean(axis=0), atol=1e-3)
    expected = (chances * difficulty).sum(axis=2).mean(axis=0)
    np.testing.assert_allclose(few.labels["difficulty"], expected, atol=5e-3)


def test_a_labelers_matrix_is_marginal_over_difficulty_and_their_own_covariates(fit):
    draw = fit.posterior.isel(chain=0, draw=5)
    x = pd.DataFrame({"x": TABLE["x"], "phone": TABLE["device"] == "phone"}).astype(float)
    shifts = ((x - x.mean()) @ draw["accuracy_effect"].to_numpy())[TABLE["labeler"] == 2]
    own = draw.sel(labeler=2, true_class=1)
    by_node = float(own["log_odds"].sel(question="which class")) - NODES * float(own.difficulty_sd)
    expected = (expit(np.add.outer(shifts.to_numpy(), by_node)) @ WEIGHTS).mean() / WEIGHTS.sum()
    assert own["confusion"][1] == pytest.approx(expected, abs=1e-3)


def test_the_kernel_gives_plain_stans_density_and_gradient(monkeypatch):
    task = task_of(MODEL, VOTES, pd.Series({0: 0, 4: 1}))
    job = task.spec.whole.stan_job(task.problem, task.pilot, None)
    found = {}
    for kernel in ("cpp", "stan"):
        monkeypatch.setenv("CROWDSTAN_KERNEL", kernel)
        stan = cmdstanpy.CmdStanModel(exe_file=executable(job.program))
        points = (job.start(np.random.default_rng(seed)) for seed in range(2))
        found[kernel] = [stan.log_prob(at, job.data, sig_figs=17).to_numpy() for at in points]
    np.testing.assert_allclose(found["cpp"], found["stan"], rtol=1e-8, atol=1e-8)


def test_an_edit_carries_through_and_stan_agrees_with_python():
    code = MODEL.stan_code()
    assert code.count("x * beta, sigma") == 1
    edited = code.replace("x * beta, sigma", "x * beta * heeded, sigma")
    edited = edited.replace("  int<lower=2> K;", "  real heeded;\n  int<lower=2> K;")
    same, other = (
        MODEL.fit(VOTES, stan_code=edited, stan_data={"heeded": heeded}, **SHORT)
        for heeded in (1.0, 0.0)
    )
    assert "changed the likelihood" not in repr(same) and "changed the likelihood" in repr(other)
    assert sd_of(other, "accuracy_effect")[0] == pytest.approx(1 / TABLE["x"].std(), rel=0.25)


COUNTS = np.array([14, 3, 2, 2, 4, 1, 3, 9])
RESULTS = np.array(list(np.ndindex(2, 2, 2)))
TESTS = cs.read_votes(pd.DataFrame(RESULTS.repeat(COUNTS, axis=0)), format="wide")


def test_without_difficulty_the_posterior_is_that_of_importance_sampling():
    """From the priors that the manual states."""
    rng = np.random.default_rng(0)
    size = 2_000_000
    contrast = rng.normal(0, 1.5 / np.sqrt(2), (size, 1, 1)) * [1, -1]
    skill = rng.normal(0, rng.lognormal(np.log(0.4), 0.7, (size, 1, 1)), (size, 3, 1))
    expected = rng.gamma(3, 1 / 1.5, (size, 1, 1)) + contrast + skill
    right = expit(rng.normal(expected, rng.lognormal(np.log(0.6), 0.7, (size, 1, 1))))
    pi = rng.random(size)
    weights = np.ones(size)
    for results, count in zip(RESULTS, COUNTS, strict=True):
        ill = np.where(results, right[..., 1], 1 - right[..., 1]).prod(axis=1)
        well = np.where(results, 1 - right[..., 0], right[..., 0]).prod(axis=1)
        weights *= (pi * ill + (1 - pi) * well) ** count
    values = np.column_stack([pi, right[..., 0], right[..., 1]])
    mean = np.average(values, axis=0, weights=weights)
    sd = np.average((values - mean) ** 2, axis=0, weights=weights) ** 0.5

    fit = cs.LatentClassModel(difficulty=False).fit(TESTS, seed=1, draws=3000)
    found = [
        np.append(of(fit, "pi")[1], of(fit, "confusion").diagonal(axis1=1, axis2=2).T)
        for of in (mean_of, sd_of)
    ]
    np.testing.assert_allclose(found[0], mean, atol=0.012)
    np.testing.assert_allclose(found[1], sd, rtol=0.12)
    assert "difficulty" not in fit.labels and "difficulty_sd" not in fit.posterior


def test_without_data_stan_gives_the_priors_that_python_draws():
    """A Beta prior is on the marginal rate, whatever the difficulty."""
    model = cs.LatentClassModel(sensitivity={1: (8, 2)})
    nothing = {"count": np.zeros(len(RESULTS)), "pilot_precision": np.full((2, 3), 0.1)}
    fit = model.fit(TESTS, stan_data=nothing, seed=1, draws=2000, adapt_delta=0.9)
    prior = fit.to_arviz(prior=True).prior
    for draws in (fit.posterior.isel(draw=slice(None, None, 8)), prior):
        given = draws["confusion"][:, :, 1, 1, 1].to_numpy().ravel()
        assert stats.kstest(given, stats.beta(8, 2).cdf).pvalue > 0.001
        assert draws["difficulty_sd"].mean() == pytest.approx(1.5 * np.sqrt(2 / np.pi), abs=0.12)
    pooled = [logit(own["confusion"][:, :, 0, 0, 0]).median() for own in (fit.posterior, prior)]
    assert pooled[0] == pytest.approx(pooled[1], abs=0.25)
