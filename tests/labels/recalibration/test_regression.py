"""The quick regression on gold, against Stan and against refitting."""

import numpy as np
import pytest
from helpers import mean_of, task_of
from scipy.special import softmax

import crowdstan as cs
from crowdstan._inference.engines.cmdstan.session import session
from crowdstan._inference.engines.options import Options
from crowdstan._inference.stan_data import StanJob, whole_program
from crowdstan._labels.annotation.ascent import coordinate_ascent
from crowdstan._labels.annotation.held_out import left_out
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.recalibration import regression
from crowdstan._labels.recalibration.gold_rows import GoldRows


@pytest.mark.parametrize("given", ["audit", "gold", "by class", "both"])
def test_the_mode_is_that_of_the_stan_program(mixed, given):
    known = {
        "audit": {"audit": mixed.gold},
        "both": {"audit": mixed.gold[:10], "gold": mixed.gold[10:]},
    }.get(given, {"gold": mixed.gold})
    model = cs.CrowdModel(gold_by_class=given == "by class")
    data = model.stan_data(mixed.votes, stage="truth", **known)
    with session(StanJob(whole_program("plain/truth"), data, {}, dict), Options(1)) as stan:
        # Stan's own mode sets the scale, at which the other parameters must then agree.
        theirs = stan.run("optimize", inits=0.1, algorithm="lbfgs", tol_rel_grad=1e9, jacobian=True)
        expected, scale = theirs.score + theirs.selection, theirs.scale

    state = state_of(model.fit(mixed.votes, method="cavi", **known))
    before = state.calibration.without_gold()
    rows = GoldRows.of(before, state, before.evidence(state.adjusted, state.means))
    predictors = regression.Predictors.of(rows, state.adjusted.counted)
    ours = regression.Regressions(predictors, rows.weight[:, None], np.array([scale]))
    found = softmax(ours.scores(ours.mode())[..., 0], axis=1)
    assert scale > 0.1
    np.testing.assert_allclose(found, softmax(expected, axis=1), atol=5e-3)


def test_the_coefficients_posterior_is_near_that_of_nuts(mixed, mixed_fit):
    data = cs.CrowdModel().stan_data(mixed.votes, audit=mixed.gold, stage="truth")
    with session(StanJob(whole_program("plain/truth"), data, {}, dict), Options(1)) as stan:
        exact = stan.run("sample", chains=2, iter_warmup=400, iter_sampling=1000).calibration
    ours = mixed_fit("cavi")
    gaps = np.abs(mean_of(ours, "calibration") - exact.mean(axis=0))
    assert (gaps < 0.5 * exact.std(axis=0)).all()
    np.testing.assert_allclose(ours.posterior["calibration_sd"], exact.std(axis=0), rtol=0.25)


def test_without_gold_the_program_holds_the_prior_alone(mixed):
    data = cs.CrowdModel().stan_data(mixed.votes, stage="truth")
    with session(StanJob(whole_program("plain/truth"), data, {}, dict), Options(1)) as stan:
        mode = stan.run("optimize", jacobian=True).calibration
    fit = cs.CrowdModel().fit(mixed.votes, method="cavi")
    np.testing.assert_allclose(mode, mean_of(fit, "calibration"), atol=1e-2)


def test_left_out_probabilities_are_those_of_a_fit_in_which_the_item_isnt_gold():
    crowd = cs.simulate.crowd(60, 12, 3, gold=50, labelers_per_item=3, seed=2)

    def fitted(gold):
        task = task_of(
            cs.CrowdModel(pooling=False, look_alikes=False, robust=False), crowd.votes, gold
        )
        return task.problem, coordinate_ascent(task.spec, task.problem)

    refits = [fitted(crowd.gold.drop(item))[1].probabilities[item] for item in range(12)]
    np.testing.assert_allclose(left_out(*fitted(crowd.gold))[:12], refits, atol=0.03)
