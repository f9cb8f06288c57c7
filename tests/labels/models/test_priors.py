"""Priors that carry names attach to the labeler or class that they name."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import as_kind, full_votes, mean_of

import crowdstan as cs

PATTERNS = (
    [("pos", "pos")] * 38 + [("neg", "pos")] * 2 + [("pos", "neg")] * 87 + [("neg", "neg")] * 35
)
TESTS, CLASSES = ["serology", "stool"], ["neg", "pos"]
VOTES = full_votes(
    [(i, *pair) for i, p in enumerate(PATTERNS) for pair in zip(TESTS, p, strict=True)]
)
PRIOR = np.array([[[4.1, 1.76], [5.49, 21.96]], [[71.25, 3.75], [13.31, 4.44]]])
NAMED = xr.DataArray(PRIOR, {"labeler": TESTS, "true_class": CLASSES, "voted_class": CLASSES})


def fitted(model, votes=VOTES):
    return model.fit(votes, method="cavi", seed=1)


@pytest.mark.parametrize(
    "prior",
    [
        {"stool": PRIOR[1], "serology": PRIOR[0].tolist()},
        {"stool": NAMED[1].to_pandas().iloc[::-1], "serology": NAMED[0].to_pandas()},
        NAMED[::-1, ::-1].transpose(),
    ],
    ids=["mapping", "frames", "xarray"],
)
def test_a_named_prior_is_the_positional_one_in_any_order(prior, tmp_path):
    expected = fitted(cs.DawidSkeneModel(PRIOR, class_prior=[1, 3]))
    fit = fitted(cs.DawidSkeneModel(prior, class_prior=pd.Series({"pos": 3, "neg": 1})))
    pd.testing.assert_frame_equal(fit.probabilities, expected.probabilities)
    fit.save(tmp_path / "fit.nc")
    assert cs.load(tmp_path / "fit.nc").to_arviz()["prior"].equals(expected.to_arviz()["prior"])
    crowd = fitted(cs.CrowdModel(prior=prior, class_prior={"pos": 3, "neg": 1}, robust=False))
    np.testing.assert_allclose(mean_of(crowd, "pi"), mean_of(expected, "pi"), atol=0.08)


def test_yes_no_priors_by_labeler():
    votes, (alpha, beta) = as_kind(VOTES, "yes-no"), (PRIOR, PRIOR[..., ::-1])
    expected = fitted(cs.YesNoModel((alpha, beta)), votes).probabilities
    by_pair = {"stool": (alpha[1], beta[1]), "serology": (alpha[0], beta[0])}
    for prior in (by_pair, (NAMED[::-1], NAMED.copy(data=beta))):
        pd.testing.assert_frame_equal(fitted(cs.YesNoModel(prior), votes).probabilities, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": {"stool": PRIOR[1], "serum": PRIOR[0]}}, "'serum', but the labelers are"),
        ({"class_prior": {"pos": 1, "no": 2}}, "'no', but the classes are"),
        ({"class_prior": {"pos": 1, "neg": -2}}, "positive numbers"),
    ],
)
@pytest.mark.parametrize("model", [cs.DawidSkeneModel, cs.CrowdModel])
def test_names_that_dont_match_are_refused(model, options, message):
    with pytest.raises(cs.InputError, match=message):
        fitted(model(**options))


@pytest.mark.parametrize("seed", range(3))
def test_bbvi_climbs_a_flat_ridge_or_says_that_it_didnt(seed):
    model = cs.DawidSkeneModel(PRIOR)
    fit = model.fit(VOTES, method="bbvi", seed=seed)
    assert fit.diagnostics.converged and "a third of their true width" in repr(fit)
    assert mean_of(fit, "pi")[1] == pytest.approx(0.79, abs=0.025)
    with pytest.warns(cs.ConvergenceWarning):
        model.fit(VOTES, method="bbvi", seed=seed, iterations=80)


def test_anesthesia_gives_raters_published_prevalence(real):
    prior = np.where(np.eye(4), 8 * 0.6, 8 * 0.4 / 3)
    path = Path(os.environ["CROWDSTAN_DATA"], "rater", "anesthesia.csv")
    fit = cs.DawidSkeneModel(prior, class_prior=3).fit(path, seed=1)
    assert len(fit.votes) == 315
    np.testing.assert_allclose(mean_of(fit, "pi"), [0.376, 0.407, 0.143, 0.074], atol=0.005)
