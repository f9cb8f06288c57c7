"""Populations and priors on sensitivity and specificity, against importance sampling."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_kind, mean_of, sd_of

import crowdstan as cs

COUNTS = np.array([[14, 3, 2, 2], [3, 2, 4, 11]])  # By site, of the results 00, 01, 10 and 11.
RESULTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
WIDE = pd.DataFrame(np.tile(RESULTS, (2, 1)).repeat(COUNTS.ravel(), axis=0), columns=["a", "b"])
VOTES = cs.read_votes(WIDE, format="wide")
SITE = pd.Series(np.repeat(["low", "high"], COUNTS.sum(axis=1)))
PRIORS = {"sensitivity": {"b": (6, 2), "a": (8, 2)}, "specificity": (9, 1), "class_prior": [2, 1]}
GOLD = pd.Series({0: 0, 40: 1})


@pytest.fixture(scope="module")
def exact():
    """The means and sds of the two prevalences, and of the two sensitivities."""
    rng = np.random.default_rng(0)
    size = 1_000_000
    pi = rng.beta(1, 2, (size, 2))
    sensitivity = rng.beta([8, 6], 2, (size, 2))
    false_positive = rng.beta(1, 9, (size, 2))
    ill, well = (
        np.where(RESULTS, rate[:, None], 1 - rate[:, None]).prod(axis=2)
        for rate in (sensitivity, false_positive)
    )
    chances = pi[..., None] * ill[:, None] + (1 - pi[..., None]) * well[:, None]
    weights = (chances**COUNTS).prod(axis=(1, 2))
    weights *= (
        (1 - pi[:, 0]) * well[:, 0] / chances[:, 0, 0] * pi[:, 1] * ill[:, 3] / chances[:, 1, 3]
    )
    values = np.hstack([pi[:, ::-1], sensitivity])
    mean = np.average(values, axis=0, weights=weights)
    return mean, np.average((values - mean) ** 2, axis=0, weights=weights) ** 0.5


@pytest.mark.parametrize("method", ["nuts", "gibbs", "cavi"])
def test_the_posterior_is_the_exact_one(exact, method, tmp_path):
    fit = cs.DawidSkeneModel(**PRIORS).fit(VOTES, GOLD, groups=SITE, method=method, seed=1)
    mean, sd = (
        np.append(of(fit, "group_pi")[:, 1], of(fit, "confusion")[:, 1, 1])
        for of in (mean_of, sd_of)
    )
    np.testing.assert_allclose(mean, exact[0], atol=0.03 if method == "cavi" else 0.01)
    np.testing.assert_allclose(sd, exact[1], rtol=0.3 if method == "cavi" else 0.08)

    fit.save(tmp_path / "fit.nc")
    loaded = cs.load(tmp_path / "fit.nc")
    by_site = loaded.prevalence(by=SITE).xs(1, level="class")
    drawn = fit.posterior["group_pi"].sel(true_class=1)
    np.testing.assert_allclose(by_site["share"], drawn.mean(["chain", "draw"]))
    np.testing.assert_allclose(by_site["low"], drawn.quantile(0.05, ["chain", "draw"]))
    predicted = loaded.predict_proba(VOTES, groups=SITE).drop(GOLD.index)
    np.testing.assert_allclose(predicted, fit.probabilities.drop(GOLD.index), atol=1e-6)
    assert fit.checks.loc["identified", "passed"] and "group_pi" in fit.to_arviz().log_prior


def test_yes_no_votes_take_them_too():
    asked = as_kind(VOTES.to_frame(), "yes-no", [1])
    votes = cs.read_votes(asked, classes=[0, 1])
    fits = [
        model(**PRIORS).fit(own, GOLD, groups=SITE, method="cavi")
        for model, own in ((cs.YesNoModel, votes), (cs.DawidSkeneModel, VOTES))
    ]
    np.testing.assert_allclose(fits[0].probabilities, fits[1].probabilities, atol=0.005)


def test_the_planner_takes_them():
    planner = cs.Planner(cs.DawidSkeneModel(**PRIORS), VOTES, groups=SITE, labelers=["c"], seed=1)
    assert planner.next(3)["labeler"].tolist() == ["c"] * 3
    assert "group_pi" in planner.current.posterior


def test_a_printed_model_shows_them():
    assert "sensitivity[b] ~ Beta(6, 2)" in repr(cs.DawidSkeneModel(**PRIORS))


@pytest.mark.parametrize(
    ("settings", "more", "message"),
    [
        ({"sensitivity": 0.9}, {}, r"Beta prior's \(a, b\)"),
        ({"specificity": {"a": 0.9, "b": 0.8}}, {}, r"Beta prior's \(a, b\)"),
        ({"sensitivity": {"A1": (9, 1)}}, {}, "names 'A1', but the labelers are"),
        ({"sensitivity": (9, 1), "prior": 1}, {}, "not both"),
        ({"sensitivity": (9, 1)}, {"votes": cs.read_votes(VOTES, classes=range(3))}, "two classes"),
        ({}, {"features": WIDE}, "takes groups, but no features"),
    ],
)
def test_mistakes_are_named(settings, more, message):
    with pytest.raises(cs.InputError, match=message):
        cs.DawidSkeneModel(**settings).fit(**{"votes": VOTES, "method": "cavi"} | more)
