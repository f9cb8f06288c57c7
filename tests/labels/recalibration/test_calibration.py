"""The recalibration is the regression that the docs state, and it leaves the posterior alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpus import corpus, studies
from helpers import full_votes, majority_accuracy, mean_of, short_chains
from scipy.special import softmax

import crowdstan as cs
from crowdstan._labels.dependence.shared_error import shared_error
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.recalibration.prior import VARIANCES, shipped_prior

CROWDS = Path(__file__).parents[2] / "fixtures" / "crowds"


def fitted(votes, audit=None, robust=True):
    return cs.CrowdModel(robust=robust).fit(votes, audit=audit, method="cavi", seed=1)


def with_item_effects(variance, seed, items=1500, labelers=7):
    """Each item moves every labeler's log-odds of being right by the same normal amount."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=(items, 1))
    log_odds = rng.normal(1.5, variance**0.5, (items, 1))
    right = rng.logistic(size=(items, labelers)) < log_odds
    labels = np.where(right, truth, (truth + rng.integers(1, 3, right.shape)) % 3)
    return full_votes([(i, j, labels[i, j]) for i, j in np.ndindex(labels.shape)])


def measured(votes):
    state = state_of(fitted(votes, robust=False))
    return shared_error(state.fitted, state.apparent, state.means)


def test_shared_error_is_near_0_where_errors_are_independent():
    found = [measured(with_item_effects(0, seed)) for seed in range(10)]
    assert abs(np.mean(found)) < 0.004 < 0.03 < measured(with_item_effects(1, 0))


def test_trust_comes_from_the_votes():
    sound = with_item_effects(0, 1)
    crowds = sound, with_item_effects(1, 1), sound.query("labeler < 2")
    trust = [fitted(votes).posterior["calibration"].attrs["trust"] for votes in crowds]
    assert trust[0] > 0.75 and trust[1] < 0.6 and trust[2] < 0.5


@short_chains
@pytest.mark.parametrize(("method", "gold"), [("cavi", 0), ("cavi", 60), ("gibbs", 60)])
def test_the_probabilities_follow_from_the_posterior_by_the_documented_formula(method, gold):
    crowd = cs.simulate.crowd(200, 8, 3, gold=gold, labelers_per_item=4, seed=2)
    votes = crowd.votes.sample(frac=0.9, random_state=0).sort_index()
    fit = cs.CrowdModel().fit(votes, audit=crowd.gold, method=method, seed=1, draws=2000)
    mean = fit.posterior.mean(["chain", "draw"])
    settings = fit.posterior["calibration"].attrs
    b = fit.posterior["calibration"].mean(["chain", "draw"]).to_series()
    assert b.index.tolist() == ["shares", "model", "prevalence", "side"]

    item, labeler, label = votes[["item", "labeler", "label"]].to_numpy().T

    def by_vote(cells):
        return cells.sel(labeler=labeler).to_numpy()[np.arange(len(label)), :, label]

    pi, confusion = mean["pi"].to_numpy(), mean["confusion"].to_numpy()
    ratio = np.ptp(np.log(confusion), axis=1)
    used = pd.crosstab(labeler, label).to_numpy() > 0
    largest = (ratio * used).max(axis=1)[labeler]
    relevance = 1 / (1 + (0.1 * largest.mean() / largest) ** 4)
    dependence = np.abs(confusion - (pi @ confusion)[:, None]).sum(axis=2) @ pi
    first, second = (np.bincount(item, dependence[labeler] ** power) for power in (1, 2))
    effective = (first**2 / second)[:, None]

    n = np.bincount(item)[:, None]
    counts, likelihood, by_answer = np.zeros((3, 200, 3))
    np.add.at(counts, (item, label), relevance)
    np.add.at(likelihood, item, np.log(by_vote(mean["confusion"])))
    pseudo_vote = np.sqrt(np.bincount(label) + 1)
    shares = (counts + pseudo_vote / pseudo_vote.sum()) / (counts.sum(axis=1, keepdims=True) + 1)
    model = np.log(pi) + likelihood / (1 + settings["discount"] * (effective - 1))
    model = np.maximum(model - model.max(axis=1, keepdims=True), -settings["bound"] - np.log(2))
    score = b["shares"] * np.log(shares) + b["model"] * model + b["prevalence"] * np.log(pi)
    if gold:
        np.add.at(by_answer, item, by_vote(mean["confusion_effect"].squeeze()))
        by_share = fit.posterior["share_effect"]
        reach = np.minimum(n / by_share.attrs["usual_votes"], 1)
        apparent = (shares + softmax(model, 1)) / 2
        score += reach * (apparent @ by_share.to_numpy() + by_answer / n**0.5)
    unknown = ~fit.labels["is_gold"].to_numpy()
    # CAVI's draws also vary the crowd's habits, which moves their mean a little.
    allowed = 0.02 if method == "cavi" else 1e-6
    np.testing.assert_allclose(fit.probabilities[unknown], softmax(score, 1)[unknown], atol=allowed)


def test_the_docs_give_the_shipped_prior():
    page = (Path(__file__).parents[3] / "docs/models.md").read_text()
    numbers = np.hstack([np.ravel(values) for values in shipped_prior()])
    assert not [x for x in numbers if f"{x:g}" not in page]


def test_the_shipped_prior_is_the_scripts_output(real):
    import truth_prior

    learned = truth_prior.learned(truth_prior.crowds())
    for ours, shipped in zip(learned, shipped_prior(), strict=True):
        np.testing.assert_allclose(ours, shipped, rtol=0.05, atol=0.005)


def test_five_good_labelers_are_believed_whoever_else_votes_once():
    votes = pd.read_csv(CROWDS / "good_panel.csv")
    truth = pd.read_csv(CROWDS / "good_panel_truth.csv", index_col="item")["label"]
    passers_by = full_votes([(item, 100 + item, truth[item]) for item in range(45)])
    alone, joined = fitted(votes).verdict, fitted(pd.concat([votes, passers_by])).verdict
    assert alone.level != "poor" and alone.error_rate <= 0.18
    assert joined.error_rate == pytest.approx(alone.error_rate, abs=0.01)


@pytest.mark.parametrize("name", ["tenth_overlap", "weak_labelers"])
def test_leaning_on_the_shares_leaves_the_posterior_and_the_stan_data_alone(name):
    path = CROWDS / f"{name}.csv"
    wary, plain = fitted(path), fitted(path, robust=False)
    changed = wary.labels["label"] != plain.labels["label"]
    assert changed.mean() > 0.1 and f"recalibration changed {changed.sum()} labels" in repr(wary)
    assert wary.posterior.drop_dims("term").identical(plain.posterior)
    data = cs.CrowdModel().stan_data(path)
    for key, values in cs.CrowdModel(robust=False, look_alikes=False).stan_data(path).items():
        np.testing.assert_array_equal(data[key], values)


@short_chains
def test_two_tests_in_one_population_leave_the_prevalence_open():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    votes = full_votes([(i, j, truth[i] ^ (rng.random() < 0.2)) for i, j in np.ndindex(600, 2)])
    fit = cs.CrowdModel().fit(votes, method="gibbs", seed=1)
    low, high = np.quantile(fit.posterior["pi"][..., 0], [0.05, 0.95])
    assert high - low > 0.35 and abs(mean_of(fit, "pi")[0] - 0.5) < 0.2


def test_the_default_loses_little_where_the_plain_model_is_true():
    crowds = [cs.simulate.crowd(seed=seed) for seed in range(30)]
    wary, plain = (
        np.mean([fitted(c.votes, robust=robust).evaluate(c.truth).accuracy for c in crowds])
        for robust in (True, False)
    )
    assert wary > plain - 0.03


def test_gold_narrows_the_coefficients():
    crowd = cs.simulate.crowd(seed=31, gold=100)
    without, backed = (
        fitted(crowd.votes, g).posterior["calibration_sd"] for g in (None, crowd.gold)
    )
    np.testing.assert_allclose(without**2, VARIANCES, rtol=0.15)
    assert (backed[:2] < 0.8 * without[:2]).all()


def test_the_mean_rating_allows_for_harsh_and_noisy_raters():
    rng = np.random.default_rng(0)
    truth = rng.uniform(3, 17, (400, 1))
    ratings = (truth + rng.normal([-2, 0, 0, 2], [1, 1, 2, 1], (400, 4))).round().clip(0, 20)
    votes = cs.read_votes(pd.DataFrame(ratings), format="wide")
    fit = cs.CrowdModel(ordered=True).fit(votes, method="cavi")
    found = state_of(fit).calibration.reader.mean_rating
    np.testing.assert_allclose(found.offset[:4], [-2, 0, 0, 2], atol=0.2)
    np.testing.assert_allclose(found.variance[:4] ** 0.5, [1, 1, 2, 1], rtol=0.2)


def test_without_overlap_the_shares_of_classes_are_those_of_the_votes():
    fit = fitted(CROWDS / "thin_overlap.csv")
    with pytest.warns(cs.CrowdstanWarning, match="crowd's view"):
        shares = fit.prevalence()["share"]
    np.testing.assert_allclose(shares, [58 / 200, 142 / 200], atol=0.01)


def test_anonymous_votes_get_the_majoritys_accuracy():
    files = CROWDS.with_name("files")
    fit = fitted(files / "anonymous_votes.jsonl")
    assert fit.evaluate(files / "anonymous_truth.csv").accuracy > 0.75


def test_grades_without_their_order_do_as_well_as_the_shares_whatever_their_names(real):
    data = real.movie_reviews()
    names = {grade: f"grade {chr(122 - n)}" for n, grade in enumerate(data.votes["label"].unique())}
    as_text = fitted(data.votes.assign(label=data.votes["label"].map(names)))
    as_text = as_text.evaluate(data.truth.map(names))
    numbered = fitted(data.votes).evaluate(data.truth)
    assert as_text.accuracy == pytest.approx(numbered.accuracy, abs=0.01)
    assert as_text.accuracy > majority_accuracy(data.votes, data.truth) - 0.05


@pytest.mark.parametrize(("name", "allowed"), [("chemprot", 0.01), ("semeval", 0.06)])
def test_rules_do_about_as_well_as_their_vote(real, name, allowed):
    data = corpus()[name]
    majority = majority_accuracy(data.votes, data.truth)
    assert fitted(data.votes).evaluate(data.truth).accuracy > majority - allowed


@pytest.mark.parametrize("name", ["CF", "web"])
def test_the_default_method_labels_as_well_as_cavi(real, name):
    data = real.truth_inference(name)
    default = cs.CrowdModel().fit(data.votes, seed=1).evaluate(data.truth).accuracy
    assert default > fitted(data.votes).evaluate(data.truth).accuracy - 0.02


@pytest.mark.parametrize("useless", ["always 0", "always 1", "coin"])
def test_a_useless_labeler_beside_keyword_rules_costs_little(real, useless):
    data = real.youtube()
    votes = cs.read_votes(data.votes).to_frame()[["item", "labeler", "label"]]
    items = votes["item"].unique()
    coin = np.random.default_rng(0).integers(2, size=len(items))
    label = {"always 0": 0, "always 1": 1, "coin": coin}[useless]
    more = pd.DataFrame({"item": items, "labeler": "x", "label": label})
    alone, joined = (
        fitted(given).evaluate(data.truth[items]).accuracy
        for given in (votes, pd.concat([votes, more]))
    )
    assert joined > alone - 0.02


@pytest.mark.parametrize("ordered", [False, True])
def test_one_judge_keeps_its_grades_and_gets_one_line(ordered):
    chances = [0.03, 0.06, 0.04, 0.02, 0.01, 0.02, 0.03, 0.09, 0.25, 0.45]
    grades = 1 + np.random.default_rng(0).choice(10, 160, p=chances)
    votes = pd.DataFrame({"item": range(160), "labeler": "judge", "label": grades})
    fit = cs.CrowdModel(ordered=ordered).fit(votes, method="cavi")
    assert fit.labels["label"].tolist() == grades.tolist() and fit.diagnostics.converged
    assert fit.checks.index[~fit.checks["passed"]].tolist() == ["overlap"]
    assert repr(fit).count("audit") == 1 and "ninformative" not in repr(fit)


def test_counts_of_votes_do_as_well_as_their_majority(real):
    data = studies()["medical_queries"]
    assert fitted(data.votes).evaluate(data.truth).accuracy > 0.735
