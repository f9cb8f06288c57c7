import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crowdstan as cs
from crowdstan._bbmc.one_step import one_step_change


@pytest.mark.parametrize("laziness", [0.0, 20.0], ids=["wide gap", "narrow gap"])
def test_one_step_on_the_slides_random_walk(laziness):
    rng, states = np.random.default_rng(1), 8
    weights = rng.uniform(0.5, 1.5, (states, states))
    weights = weights + weights.T + laziness * np.eye(states)
    nudge = rng.normal(0, 0.3, (states, states))
    nudge -= nudge.mean(axis=1, keepdims=True)
    degree = weights.sum(axis=1, keepdims=True)
    walk, perturbed = weights / degree, (weights + nudge) / degree
    before, exact = degree[:, 0] / degree.sum(), np.linalg.matrix_power(perturbed, 5000)[0]

    draws = rng.choice(states, 200_000, p=before)
    estimate = before + one_step_change((perturbed - walk)[draws])
    np.testing.assert_allclose(estimate, before @ perturbed, atol=1e-4)  # The slides' (9).

    # What one step misses shrinks with the second eigenvalue, as the slides' (10) suggests.
    second = np.sort(np.abs(np.linalg.eigvals(perturbed)))[-2]
    error, change = np.linalg.norm(estimate - exact), np.linalg.norm(before - exact)
    assert error < 1.1 * second * change
    assert (error < 0.15 * change) == (laziness == 0)


@pytest.fixture(scope="module")
def target_and_reweighted(opinions, opinions_fit):
    """Each open query's exact utilities, by reweighting the draws with its answer's likelihood."""
    beta = opinions_fit.posterior["beta"].sel(labeler=0).stack(s=["chain", "draw"]).to_numpy().T
    x = np.column_stack([np.ones(150), opinions.features])
    mean, entropy = np.zeros((2, 150))
    for vote in (-1, 1):
        likelihood = stats.norm.cdf(vote * x @ beta.T)
        for item, weights in enumerate(likelihood):
            shift = np.average(beta, axis=0, weights=weights) - beta.mean(axis=0)
            mean[item] += weights.mean() * shift @ shift
            ratio = np.linalg.det(np.cov(beta.T, aweights=weights)) / np.linalg.det(np.cov(beta.T))
            entropy[item] -= weights.mean() * np.log(ratio) / 2
    return pd.DataFrame({"mean": mean, "entropy": entropy})


@pytest.mark.parametrize("utility", ["mean", "entropy"])
def test_scores_rank_queries_as_reweighting_does(opinions_fit, target_and_reweighted, utility):
    scores = opinions_fit.suggest(150, 0, labelers=[0], utility=utility).set_index("item")["gain"]
    assert stats.spearmanr(scores, target_and_reweighted[utility][scores.index])[0] > 0.8


def test_a_labeler_who_shares_the_targets_preference_is_worth_more_than_one_who_doesnt():
    rng = np.random.default_rng(1)
    x = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    rows = [
        (item, labeler, bool(1.5 * x.at[item, feature] + rng.normal() > 0))
        for labeler, feature in (("target", "a"), ("twin", "a"), ("other", "b"))
        for item in range(120)
    ]
    fit = cs.PreferenceModel().fit(
        pd.DataFrame(rows, columns=["item", "labeler", "label"]), x, seed=1
    )
    twin, other = (fit.suggest(1, "target", labelers=[who])["gain"][0] for who in ("twin", "other"))
    assert twin > 10 * other
