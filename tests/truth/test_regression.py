"""The quick regression on gold, against Stan and against refitting."""

import numpy as np
import pandas as pd
import pytest
from helpers import task_of

import crowdstan as cs
from crowdstan._core.ascent import ascend
from crowdstan._core.stan_data import StanJob, whole_program
from crowdstan._engines.cmdstan.session import session
from crowdstan._engines.options import Options
from crowdstan._truth.default import Default
from crowdstan._truth.held_out import left_out
from crowdstan._truth.regression import Design, modes


@pytest.mark.parametrize(("width", "selection"), [(1.0, 1e-3), (0.5, 5.0)])
def test_the_mode_is_that_of_the_stan_program(mixed, width, selection):
    task = task_of(cs.CrowdModel(), mixed.votes, mixed.gold)
    gold = task.problem.only(task.problem.gold_items)
    apparent = left_out(task.problem, ascend(task.spec, task.problem))
    design = Design.of(gold, Default.of(task.problem, anchored=False).apply(gold, apparent))
    ours = modes(design, np.ones((gold.n_items, 1)), np.array([width]), selection)
    data = {"K": 3, "N": gold.n_items, "C": len(design.columns), "J": design.labeler.max() + 1}
    data |= {"log_default": design.logs[0], "log_discounted": design.logs[1], "width": width}
    data |= {"gold": design.gold + 1, "labeler": design.labeler + 1, "selection_sd": selection}
    data |= {"shares": design.shares, "votes": design.votes.toarray(), "right": design.right}
    job = StanJob(whole_program("plain/truth"), data, {}, dict)
    with session(job, Options(1)) as stan:
        score = stan.run("optimize", inits=0, algorithm="newton").score
    theirs = np.exp(score) / np.exp(score).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.exp(ours.log_probabilities[..., 0]), theirs, atol=2e-3)


@pytest.mark.parametrize("anchored", [False, True])
def test_left_out_probabilities_are_those_of_a_fit_in_which_the_item_isnt_gold(anchored):
    crowd = cs.simulate.crowd(60, 12, 3, gold=50, labelers_per_item=3, seed=2)

    def fitted(gold):
        task = task_of(cs.CrowdModel(pooling=False, look_alikes=False), crowd.votes, gold)
        anchor = task.problem.consensus if anchored else None
        problem = task.problem.with_anchor(anchor) if anchored else task.problem
        return problem, ascend(task.spec, problem), anchor

    refits = [fitted(crowd.gold.drop(item))[1].probabilities[item] for item in range(12)]
    np.testing.assert_allclose(left_out(*fitted(crowd.gold))[:12], refits, atol=0.03)


def test_the_anchor_is_a_second_copy_of_the_items_with_the_majority_as_gold():
    votes = cs.simulate.crowd(80, 5, 2, labelers_per_item=3, seed=1).votes
    copy = votes.assign(item=votes["item"] + 80)
    model = cs.CrowdModel(look_alikes=False, robust=False)
    task = task_of(model, votes)
    both = task_of(model, pd.concat([votes, copy]), cs.majority_vote(copy)["label"])
    anchored = ascend(task.spec, task.problem.with_anchor(task.problem.consensus), tolerance=1e-6)
    doubled = ascend(both.spec, both.problem, tolerance=1e-6)
    np.testing.assert_allclose(anchored.probabilities, doubled.probabilities[:80], atol=1e-3)
    assert anchored.elbo[-1] == pytest.approx(doubled.elbo[-1], abs=1e-3)
