"""Every engine fits the same weighted likelihood, and the log-likelihood counts every vote."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, full_votes, short_chains, task_of
from scipy.special import gammaln, logsumexp, softmax

import crowdstan as cs
from crowdstan._labels.models.base import fit_task

ROWS = [(0, 0, 0), (0, 0, 0), (0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 1), (2, 1, 0), (2, 2, 0)]
WEIGHTS = np.array([0.5, 0.5, 0.5, 1, 0.3, 1, 1, 0.7])
PRIOR = np.array([[2.0, 0.5], [0.7, 1.5]])


@short_chains
@pytest.mark.parametrize("how", [{"method": "gibbs"}, {"method": "nuts"}, {"cold_start": True}])
def test_weighted_votes_give_the_enumerated_posterior(how):
    every = np.array(list(itertools.product([0, 1], repeat=3)))
    scores = []
    recall = []
    for z in every:
        counts = np.tile(PRIOR, (3, 1, 1))
        for (item, labeler, label), weight in zip(ROWS, WEIGHTS, strict=True):
            counts[labeler, z[item], label] += weight
        evidence = gammaln(counts).sum() - gammaln(counts.sum(axis=2)).sum()
        scores.append(evidence + gammaln(1 + np.bincount(z, minlength=2)).sum())
        recall.append(counts[0, 0, 0] / counts[0, 0].sum())

    votes = cs.read_votes(full_votes(ROWS), repeats="all")
    task = task_of(cs.CrowdModel(prior=PRIOR, robust=False), votes)
    task = replace(task, problem=replace(task.problem, weights=WEIGHTS))
    options = {"draws": 3000} | how
    fit = fit_task(task, options.pop("method", "nuts"), 1, options, quiet=True)
    np.testing.assert_allclose(fit.probabilities[1], softmax(scores) @ every, atol=0.015)
    found = fit.posterior["confusion"][..., 0, 0, 0].mean()
    assert found == pytest.approx(softmax(scores) @ recall, abs=0.01)


def test_copies_share_one_vote_and_the_log_likelihood_counts_them_all():
    rng = np.random.default_rng(0)
    votes = accurate_crowd(rng.integers(3, size=300), rng, labelers=5, accuracy=0.7)
    copies = [votes[votes["labeler"] == 0].assign(labeler=name) for name in (5, 6)]
    votes = pd.concat([votes, *copies])
    fit = cs.CrowdModel().fit(votes, method="cavi", seed=1, draws=5)
    assert fit.remedies["labeler"].tolist() == [0, 5, 6]
    np.testing.assert_allclose(fit.remedies["weight"], 1 / 3)

    draw = fit.posterior.isel(chain=0, draw=0)
    joint = np.tile(np.log(draw["pi"].to_numpy()), (300, 1))
    item, labeler, label = votes.to_numpy().T
    np.add.at(joint, item, np.log(draw["confusion"].to_numpy()[labeler, :, label]))
    found = fit.to_arviz()["log_likelihood"]["votes"][0, 0]
    np.testing.assert_allclose(found, logsumexp(joint, axis=1), atol=1e-6)


def test_the_log_likelihood_takes_it_as_given_where_rules_voted():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    rows = [
        (item, rule, rule % 2)
        for rule in range(6)
        for item in np.flatnonzero(rng.random(600) < np.where(truth == rule % 2, 0.7, 0.1))
    ]
    fit = cs.CrowdModel().fit(full_votes(rows), method="cavi", seed=1, draws=5)
    assert fit.remedies["remedy"].tolist() == ["one_sided"] * 6
    np.testing.assert_allclose(fit.to_arviz()["log_likelihood"]["votes"], 0, atol=1e-6)
