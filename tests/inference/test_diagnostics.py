import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import every_model
from scipy import signal

import crowdstan as cs
from crowdstan._inference.diagnostics import chain_diagnostics
from crowdstan._inference.mixing import rhat_and_ess
from crowdstan._labels.annotation.permutation import permutation_problems
from crowdstan._labels.fitting.state import state_of
from crowdstan._reading.kinds.cells import as_table


def test_rhat_and_ess_agree_with_arviz():
    noise = np.random.default_rng(1).normal(size=(6, 4, 1001))
    series = np.stack(
        [
            noise[0],
            signal.lfilter([1], [1, -0.9], noise[1]),
            signal.lfilter([1], [1, 0.3], noise[2]),
            noise[3] + np.array([0, 0, 0, 0.5])[:, None],
            noise[4] * np.array([1, 1, 1, 3])[:, None],
            noise[5].round(),
        ]
    )
    data, found = xr.Dataset({"x": (("i", "chain", "draw"), series)}), rhat_and_ess(series)
    np.testing.assert_allclose(found[:, 0], az.rhat(data)["x"], atol=2e-4)
    np.testing.assert_allclose(found[:, 1], az.ess(data)["x"], rtol=0.02)


def test_constants_pass_unless_the_chains_hold_different_ones():
    stuck = np.repeat([0.0, 1.0], 100).reshape(1, 2, 100)
    assert rhat_and_ess(0 * stuck).tolist() == [[1, 200]]
    assert rhat_and_ess(stuck)[0, 0] > 100


def test_nuts_is_diagnosed_per_parameter_and_per_item(mixed, mixed_fit):
    fit = mixed_fit("nuts")
    found = fit.diagnostics
    assert list(found.item_rhat.index) == list(fit.labels.index)
    expected = az.rhat(fit.posterior[["theta"]])["theta"][3, 1, 2]
    assert found.rhat["theta[3, 1, 2]"] == pytest.approx(float(expected), abs=2e-4)
    assert found.max_rhat == max(found.rhat.max(), found.item_rhat.max())


def test_short_chains_warn_and_say_what_to_try(mixed):
    with pytest.warns(cs.ConvergenceWarning, match="Try draws=80") as caught:
        fit = cs.CrowdModel().fit(mixed.votes, mixed.gold, seed=1, warmup=30, draws=20)
    assert caught[0].filename == __file__
    assert not fit.diagnostics.converged and "did NOT converge" in repr(fit)


def test_a_divergence_is_a_problem():
    draws = {"x": np.random.default_rng(1).normal(size=(4, 1000, 1))}
    assert chain_diagnostics(draws, {"x": [pd.Index([0])]}, {}).converged
    assert (
        "adapt_delta"
        in chain_diagnostics(draws, {"x": [pd.Index([0])]}, {"diverging": 1}).problems[0]
    )


@every_model
@pytest.mark.parametrize("gold", [0, 40])
def test_one_permuted_chain_is_detected(model, kind, gold):
    crowd = cs.simulate.crowd(300, 10, 4, gold=gold, kind=kind, labelers_per_item=8, seed=1)
    fit = model().fit(crowd.votes, crowd.gold, method="cavi")
    table = as_table(state_of(fit).posterior.factors.labelers.log_cells())
    assert not permutation_problems(state_of(fit).problem, [table])
    (problem,) = permutation_problems(state_of(fit).problem, [table, table[:, [0, 3, 2, 1]]])
    assert "'1', '3' look permuted" in problem


def test_a_permuted_fit_warns():
    swapping = cs.DawidSkeneModel([[1, 500], [500, 1]])
    with pytest.warns(cs.ConvergenceWarning, match="permuted"):
        fit = swapping.fit(cs.simulate.crowd(100, 8, 2, seed=1).votes, method="cavi")
    assert not fit.diagnostics.converged


def test_draws_that_hold_nan_have_no_rhat():
    series = np.random.default_rng(0).normal(size=(2, 4, 100))
    series[0, 1, 7] = np.nan
    assert np.isnan(rhat_and_ess(series)).tolist() == [[True, True], [False, False]]
