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
from crowdstan._truth.regression import Design, modes
from crowdstan._truth.remedies import left_out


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


def test_left_out_probabilities_are_those_of_a_fit_without_the_item():
    crowd = cs.simulate.crowd(40, 4, 3, gold=40, labelers_per_item=3, seed=2)
    task = task_of(cs.DawidSkeneModel(), crowd.votes, crowd.gold)
    result = ascend(task.spec, task.problem)
    for item in (0, 7):
        own = crowd.votes[crowd.votes["item"] == item]
        rest = task.problem.only(np.delete(np.arange(40), item))
        (counts,) = rest.gold_counts.answers.values()
        chances = ((counts + 0.5) / (counts + 0.5).sum(axis=0))[own["label"], own["labeler"], 0]
        expected = chances.prod(axis=0) * np.exp(result.factors.items.log_weights[0])
        np.testing.assert_allclose(left_out(task.problem, result)[item], expected / expected.sum())


def test_the_anchor_is_a_second_copy_of_the_items_with_the_majority_as_gold():
    votes = cs.simulate.crowd(80, 5, 2, labelers_per_item=3, seed=1).votes
    copy = votes.assign(item=votes["item"] + 80)
    model = cs.CrowdModel(look_alikes=False, robust=False)
    task = task_of(model, votes)
    both = task_of(model, pd.concat([votes, copy]), cs.majority_vote(copy)["label"])
    anchored = ascend(task.spec, task.problem.with_anchor(task.problem.tally), tolerance=1e-6)
    doubled = ascend(both.spec, both.problem, tolerance=1e-6)
    np.testing.assert_allclose(anchored.probabilities, doubled.probabilities[:80], atol=1e-3)
    assert anchored.elbo[-1] == pytest.approx(doubled.elbo[-1], abs=1e-3)
