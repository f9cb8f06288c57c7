import numpy as np
import pandas as pd
import pytest
from helpers import covered, full_votes, mean_of, sd_of

import crowdstan as cs

paper_models = pytest.mark.parametrize(
    ("model", "kind", "name"),
    [(cs.YesNoModel, "yes-no", "theta"), (cs.DawidSkeneModel, "full", "confusion")],
)


def conjugate(crowd, kind, prior):
    """The mean and sd of the credibility stage, by counting."""
    votes = crowd.votes[crowd.votes["item"].isin(crowd.gold.index)]
    where = (votes["labeler"], crowd.gold[votes["item"]])
    if kind == "full":
        counts = np.full((3, 3, 3), prior)
        np.add.at(counts, (*where, votes["label"]), 1)
        own, total = counts, counts.sum(axis=2, keepdims=True)
    else:
        counts = np.ones((3, 3, 3, 2)) * prior[::-1]
        np.add.at(counts, (*where, votes["question"], votes["answer"].astype(int)), 1)
        own, total = counts[..., 1], counts.sum(axis=3)
    mean = own / total
    return mean, np.sqrt(mean * (1 - mean) / (total + 1))


@paper_models
@pytest.mark.parametrize(
    ("method", "error"), [("nuts", 0.015), ("cavi", 0.015), ("bbvi", 0.02), ("advi", 0.05)]
)
def test_credibility_stage_matches_the_conjugate_result(model, kind, name, method, error):
    crowd = cs.simulate.paper_crowd(80, 3, 3, gold=50, kind=kind, seed=1)
    prior = 1.5 if kind == "full" else (2.0, 1.0)
    fit = model(prior).credibility(crowd.votes, crowd.gold, method=method, seed=1, draws=2000)
    mean, sd = conjugate(crowd, kind, prior)
    assert fit.labels["is_gold"].all() and len(fit.labels) == 50
    np.testing.assert_allclose(mean_of(fit, name), mean, atol=error)
    np.testing.assert_allclose(sd_of(fit, name), sd, atol=error)
    np.testing.assert_allclose(mean_of(fit, "pi"), (np.bincount(crowd.gold) + 1) / 53, atol=error)


def drawn_from_the_prior(kind, seed):
    rng = np.random.default_rng(seed)
    pi = rng.dirichlet(np.full(3, 5.0))
    z = rng.choice(3, 200, p=pi)
    if kind == "full":
        true = rng.dirichlet(np.full(3, 0.5), (8, 3))
        votes = full_votes([(i, j, rng.choice(3, p=true[j, z[i]])) for i, j in np.ndindex(200, 8)])
    else:
        true = rng.beta(0.5, 0.5, (8, 3, 3))
        votes = pd.DataFrame(np.ndindex(200, 8), columns=["item", "labeler"])
        votes["question"] = rng.integers(3, size=len(votes))
        chance = true[votes["labeler"], z[votes["item"]], votes["question"]]
        votes["answer"] = rng.random(len(votes)) < chance
    return votes, pd.Series(z), pi, true


@paper_models
def test_simulated_parameters_are_recovered_with_honest_intervals(model, kind, name):
    hits, right, confidence = [], [], []
    for seed in range(4):
        votes, z, pi, true = drawn_from_the_prior(kind, seed)
        fit = model(class_prior=5).fit(votes, z[:40], seed=seed, chains=2)
        assert np.abs(mean_of(fit, name) - true).mean() < 0.08
        hits.append(covered(fit, {name: true, "pi": pi}))
        right.append(fit.labels["label"][40:] == z[40:])
        confidence.append(fit.labels["confidence"][40:])
    assert 0.85 < np.mean(hits) < 0.95
    assert np.mean(right) == pytest.approx(np.mean(confidence), abs=0.025)


def test_a_matrix_prior_is_read_as_true_class_by_asked_class():
    crowd = cs.simulate.crowd(30, 2, 2, kind="yes-no", seed=1)
    alpha = np.array([[0.9, 0.3], [0.1, 0.6]])
    fit = cs.YesNoModel((1e6 * alpha, 1e6 * (1 - alpha))).fit(crowd.votes, method="cavi")
    np.testing.assert_allclose(mean_of(fit, "theta"), [alpha, alpha], atol=1e-3)


def test_the_papers_crowd_is_read_better_than_by_majority():
    crowd = cs.simulate.paper_crowd(seed=1)
    fit = cs.YesNoModel().fit(crowd.votes, crowd.gold, method="cavi")
    majority = (cs.majority_vote(crowd.votes)["label"][crowd.truth.index] == crowd.truth).mean()
    assert fit.evaluate(crowd.truth).accuracy > max(0.97, majority + 0.1)


@pytest.mark.parametrize("prior", [0, (-1, 1), "flat", (1, 2, 3), (np.ones((3, 3)),) * 2, np.nan])
def test_a_bad_prior_is_refused(prior):
    with pytest.raises(cs.InputError, match="prior"):
        cs.YesNoModel(prior).fit(cs.simulate.crowd(9, 2, 2, kind="yes-no", seed=1).votes)


def test_credibility_needs_gold_with_votes():
    with pytest.raises(cs.InputError, match="needs gold"):
        cs.DawidSkeneModel().credibility(cs.simulate.crowd(20, seed=1).votes, {})
