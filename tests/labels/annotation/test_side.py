"""Features, classifiers and groups."""

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, check_same_posterior, full_votes, mean_of, short_chains
from scipy import optimize, sparse
from scipy.special import logsumexp, softmax
from sklearn.ensemble import RandomForestClassifier

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._labels.fitting.state import state_of

pytestmark = short_chains
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(500, 3)), columns=["a", "b", "noise"])
CHANCES = pd.DataFrame(softmax(np.column_stack([3 * X["a"], 3 * X["b"], 0 * X["a"]]), axis=1))
TRUTH = pd.Series(RNG.multinomial(1, CHANCES).argmax(axis=1))
VOTES = accurate_crowd(TRUTH[:400], RNG, labelers=3, accuracy=0.55)
WIDE = pd.DataFrame(X.to_numpy() @ RNG.normal(size=(3, 60)) + RNG.normal(size=(500, 60)))
SIDES = {
    "few": {"features": X},
    "many": {"features": WIDE},
    "sparse": {"features": (sparse.csr_array(WIDE.clip(0)), WIDE.index)},
    "estimator": {
        "features": X,
        "classifier": RandomForestClassifier(30, min_samples_leaf=8, random_state=0),
    },
    "probabilities": {"classifier": CHANCES},
}


def fitted(votes=VOTES, gold=None, model=None, **options):
    return (model or cs.CrowdModel()).fit(votes, gold, **{"method": "cavi", "seed": 1} | options)


@pytest.mark.parametrize("side", SIDES)
def test_side_information_helps_labels_items_without_votes_and_is_saved(side, tmp_path):
    fit, alone = fitted(gold=TRUTH[:20], **SIDES[side]), fitted(gold=TRUTH[:20])
    assert fit.evaluate(TRUTH[:400]).accuracy > alone.evaluate(TRUTH).accuracy + 0.04
    assert fit.evaluate(TRUTH[400:]).accuracy > 0.65  # The commonest class has 0.4.
    fit.save(tmp_path / "fit.nc")
    loaded, given = (
        cs.load(tmp_path / "fit.nc"),
        {n: v for n, v in SIDES[side].items() if not hasattr(v, "fit")},
    )
    pd.testing.assert_frame_equal(loaded.predict(VOTES)[20:], fit.labels[20:400])
    new = (fit if side == "estimator" else loaded).predict(**given)
    np.testing.assert_allclose(new["confidence"][400:], fit.labels["confidence"][400:])
    with pytest.raises(cs.InputError, match="New items need"):
        fit.predict(full_votes([(999, 0, 1)]))


@pytest.mark.parametrize("columns", [3, 100])
def test_noise_does_no_harm(columns):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(400, columns)))
    score, alone = fitted(features=noise).evaluate(TRUTH), fitted().evaluate(TRUTH)
    assert score.accuracy > alone.accuracy - 0.015 and score.log_loss < alone.log_loss + 0.01


@pytest.mark.parametrize(("power", "weight"), [(1, 1), (4, 0.45), (0, 0)])
def test_a_classifiers_weight_is_learned(power, weight):
    shuffled = CHANCES.sample(frac=1, random_state=0).reset_index(drop=True)
    given = (CHANCES**power).pipe(lambda p: p.div(p.sum(axis=1), axis=0)) if power else shuffled
    found = mean_of(fitted(gold=TRUTH[:150], classifier=given), "classifier_weight")[0]
    assert found == pytest.approx(weight, abs=0.3 * weight + 0.1)


def test_the_regression_is_at_the_mode_that_an_optimiser_finds():
    state = state_of(fitted(gold=TRUTH, model=cs.CrowdModel(robust=False), features=X))
    factor, x = state.posterior.factors.items, ((X - X.mean()) / X.std(ddof=0)).to_numpy()

    def loss(theta):
        scores = theta[:3] + x @ theta[3:].reshape(3, 3)
        prior = (theta[:3] ** 2).sum() / 1.3**2 + (theta[3:] ** 2).sum() / factor.shrinkage**2
        return (logsumexp(scores, axis=1) - scores[np.arange(500), TRUTH]).sum() + prior / 2

    np.testing.assert_allclose(factor.theta, optimize.minimize(loss, np.zeros(12)).x, atol=0.01)


def test_nuts_and_gibbs_sample_the_same_coefficients():
    sides = {"features": X[:150], "classifier": CHANCES[:150], "groups": (X["noise"] > 0)[:150]}
    nuts, gibbs = (
        fitted(VOTES[:420], TRUTH[:30], method=m, chains=2, **sides) for m in ("nuts", "gibbs")
    )
    check_same_posterior(nuts, gibbs)
    assert nuts.to_arviz()["posterior"]["coefficient"].sel(feature="a", true_class=0).mean() > 0


def two_tests_in_two_populations(method, seeds):
    """Whether each interval covers, after checking the estimates."""
    covered = []
    for seed in range(seeds):
        rng, group = np.random.default_rng(seed), pd.Series(np.repeat(["low", "high"], 700))
        sick = rng.random(1400) < group.map({"low": 0.1, "high": 0.6})
        rates = np.array([[0.05, 0.9], [0.15, 0.75]])  # Of a positive result, if well and if sick.
        results = rng.random((2, 1400)) < rates[:, sick.astype(int)]
        votes = full_votes([(i, test, results[test, i]) for test, i in np.ndindex(2, 1400)])
        fit = fitted(votes, method=method, groups=group, chains=2)
        assert (
            fit.checks["passed"]["identified"] and not fitted(votes).checks["passed"]["identified"]
        )
        for name, true in (("group_pi", np.array([0.6, 0.1])), ("confusion", rates)):
            draws = fit.posterior[name][..., 1]
            np.testing.assert_allclose(draws.mean(["chain", "draw"]), true, atol=0.08)
            low, high = draws.quantile([0.05, 0.95], ["chain", "draw"]).to_numpy()
            covered.extend(((low < true) & (true < high)).ravel())
    return covered


def test_gibbs_recovers_and_covers_two_tests_in_two_populations():
    assert np.mean(two_tests_in_two_populations("gibbs", seeds=4)) >= 0.75


def test_cavi_recovers_two_tests_in_two_populations():
    two_tests_in_two_populations("cavi", seeds=1)


@pytest.mark.parametrize("side", ["few", "many", "probabilities"])
def test_the_planner_skips_what_is_settled(side, tmp_path):
    cs.Planner(cs.CrowdModel(), VOTES[:900], audit=TRUTH[:60], labelers=[7], **SIDES[side]).save(
        tmp_path / "p.nc"
    )
    planner = cs.load(tmp_path / "p.nc")
    asked = planner.next(60, candidates=range(300, 500))
    assert CHANCES.max(axis=1)[asked["item"]].mean() < CHANCES.max(axis=1).mean() - 0.08
    planner.record(asked.assign(label=1))
    assert planner.current.evaluate(TRUTH[400:]).accuracy > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": X.assign(a=X["a"].mask(X.index == 7))}, "row 7: feature 'a' is missing"),
        ({"features": X.assign(a=1)}, "'a' is constant"),
        ({"features": X[10:]}, "features lack the items '0'"),
        ({"features": (sparse.csr_array(X), range(3))}, "500 rows"),
        ({"classifier": 2 * CHANCES}, "don't sum to one"),
        ({"classifier": CHANCES.set_axis(list("xyz"), axis=1)}, "but the classes are"),
        ({"classifier": RandomForestClassifier()}, "features="),
        ({"groups": {0: "a"}}, "groups lack the items"),
        ({"features": X, "model": cs.DawidSkeneModel()}, "Use CrowdModel"),
        (
            {
                "votes": VOTES.replace({"label": {0: "low", 1: "mid", 2: "high"}}),
                "model": cs.CrowdModel(ordered=True),
            },
            "no order",
        ),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(cs.InputError, match=message):
        fitted(**options)


def test_the_command_line_takes_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VOTES.to_csv("votes.csv", index=False)
    for name, table in (("x", X), ("p", CHANCES), ("g", X["a"] > 0)):
        table.rename_axis("item").to_csv(f"{name}.csv")
    given = ["--features", "x.csv", "--classifier", "p.csv", "--groups", "g.csv"]
    assert main(["fit", "votes.csv", *given, "--ordered", "--method", "cavi", "--out", "r"]) == 0
    labels = pd.read_csv("r/labels.csv")
    assert "score_low" in labels and (labels["label"] == TRUTH)[400:].mean() > 0.6
