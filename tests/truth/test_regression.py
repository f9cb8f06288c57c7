"""The quick regression on gold, against Stan and against refitting."""

import numpy as np
import pytest
from helpers import task_of

import crowdstan as cs
from crowdstan._core.ascent import ascend
from crowdstan._core.stan_data import StanJob, whole_program
from crowdstan._engines.cmdstan.session import session
from crowdstan._engines.options import Options
from crowdstan._fitting.crowd_stage import crowd_stage
from crowdstan._truth.held_out import folds, held_out, left_out
from crowdstan._truth.regression import GoldDesign, modes


@pytest.mark.parametrize(
    ("width", "centred", "selection"), [(1.0, True, 1e-3), (0.5, True, 5.0), (1.0, False, 1e-3)]
)
def test_the_mode_is_that_of_the_stan_program(mixed, width, centred, selection):
    task = task_of(cs.CrowdModel(), mixed.votes, mixed.gold)
    gold = task.problem.only(task.problem.gold_items)
    apparent = left_out(task.problem, ascend(task.spec, task.problem))
    design = GoldDesign.of(
        gold,
        crowd_stage(task.spec, task.problem, ascend, task.encoder).wariness.apply(gold, apparent),
    )
    ours = modes(
        design, np.ones((gold.n_items, 1)), np.array([width]), np.array([centred]), selection
    )
    data = {"K": 3, "N": gold.n_items, "C": len(design.columns), "J": design.labeler.max() + 1}
    data |= {"log_default": design.logs[0], "log_discounted": design.logs[1], "width": width}
    data |= {"gold": design.gold + 1, "labeler": design.labeler + 1, "selection_sd": selection}
    data |= {"shares": design.shares, "votes": design.votes.toarray(), "right": design.right}
    data |= {"centred": int(centred), "typical_votes": design.typical_votes}
    job = StanJob(whole_program("plain/truth"), data, {}, dict)
    with session(job, Options(1)) as stan:
        score = stan.run("optimize", inits=0, algorithm="newton").score
    theirs = np.exp(score) / np.exp(score).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.exp(ours.log_probabilities[..., 0]), theirs, atol=2e-3)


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
    own = np.flatnonzero(folds(quick, task.problem.gold[:40]) == 0)
    without = task_of(cs.CrowdModel(), crowd.votes, crowd.gold.drop(own))
    refit = ascend(without.spec, without.problem).probabilities[own]
    np.testing.assert_allclose(held_out(task.spec, task.problem, result)[own], refit, atol=0.01)
    assert np.abs(quick[own] - refit).max() > 0.05
