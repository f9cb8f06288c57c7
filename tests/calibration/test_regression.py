"""The quick regression on gold, against Stan and against refitting."""

import numpy as np
import pytest
from helpers import mean_of, task_of
from scipy.special import softmax

import crowdstan as cs
from crowdstan._calibration.gold_views import GoldViews
from crowdstan._calibration.regression import Regressions
from crowdstan._calibration.stage import Regression
from crowdstan._core.ascent import ascend
from crowdstan._core.stan_data import StanJob, whole_program
from crowdstan._engines.cmdstan.session import session
from crowdstan._engines.options import Options
from crowdstan._fitting.quick_fit import quick_fit
from crowdstan._gold.held_out import folds, held_out, left_out


def design_of(votes, gold, by_class):
    task = task_of(cs.CrowdModel(), votes, gold)
    quick = quick_fit(task.spec, task.problem, ascend, task.encoder)
    views = GoldViews.of(quick)._replace(by_class=by_class)
    return views.design(Regression.before_gold(quick).calibration)


@pytest.mark.parametrize(("by_class", "classes"), [(False, 3), (True, 3), (True, 2)])
def test_the_mode_is_that_of_the_stan_program(mixed, by_class, classes):
    gold = mixed.gold[mixed.gold.isin(mixed.gold.unique()[:classes])]
    design = design_of(mixed.votes, gold, by_class)
    assert (design.selection_mean == 0).sum() == classes
    job = StanJob(whole_program("plain/truth"), design.stan_data(), {}, dict)
    with session(job, Options(1)) as stan:
        # Stan's own mode sets the width, at which the other parameters must then agree.
        theirs = stan.run("optimize", inits=1, algorithm="lbfgs", jacobian=True)
        score, selection, width = theirs.score, theirs.selection, theirs.width
    ours = Regressions(design, design.weight[:, None], np.array([width]))
    found = softmax(ours.scores(ours.mode())[..., 0], axis=1)
    assert width > 0.1
    picked = design.selection_mean + design.selection * selection
    np.testing.assert_allclose(found, softmax(score + picked, axis=1), atol=5e-3)


def test_the_coefficients_posterior_is_near_that_of_nuts(mixed, mixed_fit):
    data = cs.CrowdModel().stan_data(mixed.votes, mixed.gold, stage="truth")
    with session(StanJob(whole_program("plain/truth"), data, {}, dict), Options(1)) as stan:
        exact = stan.run("sample", chains=2, iter_warmup=400, iter_sampling=1000).calibration
    ours = mixed_fit("cavi").posterior["calibration"].to_numpy().reshape(-1, 4)
    assert (np.abs(ours.mean(axis=0) - exact.mean(axis=0)) < 0.5 * exact.std(axis=0)).all()
    np.testing.assert_allclose(ours.std(axis=0), exact.std(axis=0), rtol=0.25)


def test_without_gold_the_program_holds_the_prior_alone(mixed):
    data = cs.CrowdModel().stan_data(mixed.votes, stage="truth")
    with session(StanJob(whole_program("plain/truth"), data, {}, dict), Options(1)) as stan:
        mode = stan.run("optimize", jacobian=True).calibration
    fit = cs.CrowdModel().fit(mixed.votes, method="cavi")
    np.testing.assert_allclose(mode, mean_of(fit, "calibration"), atol=1e-2)


def test_left_out_probabilities_are_those_of_a_fit_in_which_the_item_isnt_gold():
    crowd = cs.simulate.crowd(60, 12, 3, gold=50, labelers_per_item=3, seed=2)

    def fitted(gold):
        task = task_of(cs.CrowdModel(pooling=False, look_alikes=False), crowd.votes, gold)
        return task.problem, ascend(task.spec, task.problem)

    refits = [fitted(crowd.gold.drop(item))[1].probabilities[item] for item in range(12)]
    np.testing.assert_allclose(left_out(*fitted(crowd.gold))[:12], refits, atol=0.03)


def test_held_out_probabilities_come_from_a_refit_where_gold_is_much_of_the_votes():
    crowd = cs.simulate.crowd(80, 12, 3, gold=40, labelers_per_item=3, seed=2)
    task = task_of(cs.CrowdModel(), crowd.votes, crowd.gold)
    result = ascend(task.spec, task.problem)
    quick = left_out(task.problem, result)
    own = np.flatnonzero(folds(quick, task.problem.gold[:40], np.arange(40)) == 0)
    without = task_of(cs.CrowdModel(), crowd.votes, crowd.gold.drop(own))
    refit = ascend(without.spec, without.problem).probabilities[own]
    np.testing.assert_allclose(held_out(task.spec, task.problem, result)[own], refit, atol=0.01)
    assert np.abs(quick[own] - refit).max() > 0.05


@pytest.mark.parametrize(("gold", "learns"), [(9, False), (10, True)])
def test_a_handful_of_gold_leaves_the_regression_at_its_prior(gold, learns):
    crowd = cs.simulate.crowd(200, 6, 3, seed=4)
    fit = cs.CrowdModel().fit(crowd.votes, crowd.truth.iloc[:gold], method="cavi")
    names = [name for name in fit.posterior.coords if name.endswith("_effect")]
    assert any(np.any(fit.posterior[name] != 0) for name in names) == learns
