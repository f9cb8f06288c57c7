"""Without an audit, every table of a plain fit is its posterior's own."""

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs

# Joseph, Gyorkos and Coupal (1995).
PATTERNS = pd.DataFrame({"serology": [1, 1, 0, 0], "stool": [1, 0, 1, 0], "n": [38, 87, 2, 35]})
VOTES = cs.read_votes(PATTERNS, format="wide", columns={"count": "n"})
PRIOR = {
    "serology": np.array([[4.1, 1.76], [5.49, 21.96]]),
    "stool": np.array([[71.25, 3.75], [13.31, 4.44]]),
}


def summary(draws, ends=(0.05, 0.95)):
    return [float(draws.mean()), *np.quantile(draws, ends)]


@pytest.fixture(scope="module")
def fit():
    with pytest.warns(cs.CheckWarning, match="the prior decides"):
        return cs.DawidSkeneModel(PRIOR).fit(VOTES, method="gibbs", seed=1)


@pytest.mark.filterwarnings("error")
def test_the_prevalence_is_pi(fit):
    positive = fit.posterior["pi"].sel(true_class=1)
    np.testing.assert_allclose(fit.prevalence().loc[1], summary(positive))
    np.testing.assert_allclose(fit.prevalence(level=0.5).loc[1], summary(positive, (0.25, 0.75)))
    assert fit.prevalence().loc[1, "share"] == pytest.approx(0.76, abs=0.03)
    assert "posterior's" in fit.prevalence().attrs["view"]


def test_the_labelers_rates_are_quantiles_of_the_draws(fit):
    right = fit.posterior["confusion"].sel(labeler="stool").to_numpy().diagonal(axis1=2, axis2=3)
    row = fit.labelers_by_class.loc[("stool", 1)]
    for name, draws in (("sensitivity", right[..., 1]), ("specificity", right[..., 0])):
        found = row[[name, f"{name}_low", f"{name}_high"]].astype(float)
        np.testing.assert_allclose(found, summary(draws))
    accuracy = (right * fit.posterior["pi"].to_numpy()).sum(axis=2)
    found = fit.labelers.loc["stool", ["accuracy", "accuracy_low", "accuracy_high"]]
    np.testing.assert_allclose(found.astype(float), summary(accuracy))


def test_the_range_of_errors_is_the_posteriors(fit):
    wrong = fit.sample_labels(2000, 1).ne(fit.labels["label"], axis=0).mean()
    verdict = fit.verdict
    found = [verdict.error_rate, verdict.error_low, verdict.error_high]
    np.testing.assert_allclose(found, summary(wrong), atol=0.025)


def test_groups_that_the_model_lacks_get_their_items_shares_and_a_warning(fit):
    half = pd.Series(np.arange(162) % 2, fit.votes.items)
    with pytest.warns(cs.CrowdstanWarning, match="fit with groups="):
        table = fit.prevalence(by=half)
    expected = fit.probabilities.groupby(half).mean().to_numpy().ravel()
    np.testing.assert_allclose(table["share"], expected, atol=0.01)


def test_a_look_alike_layer_lowers_the_sensitivity_to_the_true_class(mixed):
    fit = cs.CrowdModel(robust=False).fit(mixed.votes.dropna(subset="label"), mixed.gold, seed=1)
    draws = fit.posterior
    true = draws["look_alike"].to_numpy()[:, :, None] @ draws["confusion"].to_numpy()
    expected = true.mean(axis=(0, 1)).diagonal(axis1=1, axis2=2).ravel()
    np.testing.assert_allclose(fit.labelers_by_class["sensitivity"], expected)


def test_an_audit_corrects_them_and_they_say_so(mixed_fit):
    fit = mixed_fit("cavi", robust=False)
    for table in (fit.prevalence(), fit.labelers, fit.labelers_by_class):
        assert "corrected by the audit" in table.attrs["view"]
    assert "The audit corrects" in repr(fit)
