"""Next week's votes, through predict."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, as_kind

import crowdstan as cs

RNG = np.random.default_rng(0)


def week(size, accuracy=0.7, shares=None, labelers=5):
    return accurate_crowd(RNG.choice(3, size, p=shares), RNG, labelers, accuracy)


@pytest.fixture(scope="module", params=["full", "yes-no"])
def case(request):
    def of_kind(votes):
        return as_kind(votes, request.param, [0, 1, 2])

    return cs.CrowdModel().fit(of_kind(week(400)), method="cavi"), of_kind


def test_noise_and_other_classes_warn(case):
    fit, of_kind = case
    with pytest.warns(cs.CheckWarning, match="agree with each other only"):
        fit.predict(of_kind(week(100, accuracy=0)))
    with pytest.warns(cs.CheckWarning, match="agree with each other only"):
        fit.predict_proba(of_kind(week(100, accuracy=0)).eval("labeler = labeler + 10"))
    with pytest.warns(cs.CheckWarning, match="other shares"):
        fit.predict(of_kind(week(100, shares=[0.9, 0.05, 0.05])))


def test_clean_batches_of_any_size_seldom_warn(case):
    fit, of_kind = case
    with warnings.catch_warnings(record=True, action="always") as caught:
        for size in (1, 3, 10, 100) * 10:
            fit.predict(of_kind(week(size)))
        fit.predict(of_kind(week(100, labelers=1)))
    assert len(caught) <= 1


def test_predict_proba_gives_the_fits_own_probabilities(case):
    fit, _ = case
    pd.testing.assert_frame_equal(fit.predict_proba(fit.votes), fit.probabilities, atol=1e-3)
