"""Features, classifiers, groups, ordered ratings and tags."""

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, full_votes, mean_of, sd_of, short_chains
from scipy import optimize, sparse
from scipy.special import logsumexp, softmax
from sklearn.ensemble import RandomForestClassifier

import crowdstan as cs
from crowdstan._cli import main
from crowdstan._results.state import state_of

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


def check_same_posterior(one, other):
    for name in set(one.posterior) & set(other.posterior):
        assert (
            np.abs((mean_of(one, name) - mean_of(other, name)) / sd_of(one, name)).max() < 0.35
        ), name
        scale = np.log if name == "concentration" else np.positive  # Its own tail is heavy.
        first, second = (scale(f.posterior[name]).std(["chain", "draw"]) for f in (one, other))
        assert np.median(second / first) == pytest.approx(1, abs=0.2), name


def test_nuts_and_gibbs_sample_the_same_coefficients():
    sides = {"features": X[:150], "classifier": CHANCES[:150], "groups": (X["noise"] > 0)[:150]}
    nuts, gibbs = (
        fitted(VOTES[:420], TRUTH[:30], method=m, chains=2, **sides) for m in ("nuts", "gibbs")
    )
    check_same_posterior(nuts, gibbs)
    assert nuts.to_arviz()["posterior"]["coefficient"].sel(feature="a", true_class=0).mean() > 0


@pytest.mark.parametrize("method", ["gibbs", "cavi"])
def test_two_tests_in_two_populations(method):
    covered = []
    for seed in range(4 if method == "gibbs" else 1):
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
    assert method == "cavi" or np.mean(covered) >= 0.75


@pytest.mark.parametrize("side", ["few", "many", "probabilities"])
def test_the_planner_skips_what_is_settled(side, tmp_path):
    cs.Planner(cs.CrowdModel(), VOTES[:900], TRUTH[:60], labelers=[7], **SIDES[side]).save(
        tmp_path / "p.nc"
    )
    planner = cs.load(tmp_path / "p.nc")
    asked = planner.next(60, candidates=range(300, 500))
    assert CHANCES.max(axis=1)[asked["item"]].mean() < CHANCES.max(axis=1).mean() - 0.08
    planner.record(asked.assign(label=1))
    assert planner.current.evaluate(TRUTH[400:]).accuracy > 0.6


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
        ({"groups": TRUTH, "model": cs.DawidSkeneModel()}, "Use CrowdModel"),
        (
            {"votes": VOTES.replace({"label": {0: "low"}}), "model": cs.CrowdModel(ordered=True)},
            "no order",
        ),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(cs.InputError, match=message):
        fitted(**options)


def ratings(items, grades, habits, seed=0):
    rng = np.random.default_rng(seed)
    truth, top = pd.Series(rng.integers(grades, size=items)), grades - 1
    rows = [
        (
            i,
            j,
            int(
                np.clip(
                    np.round(top / 2 + width * (t - top / 2) + rng.normal(bias, 0.1) * top), 0, top
                )
            ),
        )
        for i, t in truth.items()
        for j, (bias, width) in enumerate(habits)
        if rng.random() < 0.6
    ]
    return full_votes(rows), truth


@pytest.mark.parametrize("grades", [7, 101])
def test_ordered_finds_harsh_lenient_and_narrow_labelers(grades, tmp_path):
    votes, truth = ratings(400, grades, [(0.15, 1), (-0.15, 1), (0, 0.4), *[(0, 1)] * 4])
    fitted(votes, model=cs.CrowdModel(ordered=True), draws=50).save(tmp_path / "fit.nc")
    fit = cs.load(tmp_path / "fit.nc")
    table, labels = fit.labelers, fit.labels
    assert (
        table["leniency"].idxmax(),
        table["leniency"].idxmin(),
        table["narrowness"].idxmax(),
    ) == (0, 1, 2)
    mean_error = (votes.groupby("item")["label"].mean().round() - truth).abs().mean()
    assert fit.evaluate(truth).mean_absolute_error == pytest.approx(
        (labels["label"] - truth).abs().mean()
    )
    assert fit.evaluate(truth).mean_absolute_error < mean_error
    assert truth[labels.index].between(labels["score_low"], labels["score_high"]).mean() > 0.85
    pd.testing.assert_frame_equal(fit.predict(votes), labels)


def test_ordered_by_nuts_gibbs_and_the_readable_program():
    votes, truth = ratings(60, 3, [(0.15, 1), (0, 0.6), (0, 1)])
    model, how = cs.CrowdModel(ordered=True, robust=False), {"chains": 2, "draws": 1500}
    plain = fitted(votes, truth[:30], model, method="nuts", stan_code=model.stan_code(), **how)
    for method in ("nuts", "gibbs"):
        check_same_posterior(plain, fitted(votes, truth[:30], model, method=method, **how))


def test_the_order_comes_from_a_categorical_or_a_list():
    names, (votes, _) = ["low", "mid", "high"], ratings(100, 3, [(0, 1)] * 4)
    worded, model = votes.assign(label=np.array(names)[votes["label"]]), cs.CrowdModel(ordered=True)
    for given in (
        cs.read_votes(worded, classes=names),
        worded.astype({"label": pd.CategoricalDtype(names, True)}),
    ):
        np.testing.assert_allclose(
            fitted(given, model=model).labels["score"], fitted(votes, model=model).labels["score"]
        )


TAGS = pd.DataFrame(RNG.random((200, 3)) < [0.5, 0.2, 0.1], columns=["cat", "dog", "fox"])
ANSWERS = pd.DataFrame(
    [
        (i, j, tag, TAGS[tag][i] ^ (RNG.random() < slips))
        for i in TAGS.index
        for j, slips in enumerate([0.03, 0.1, 0.1, 0.4])
        for tag in TAGS
    ],
    columns=["item", "labeler", "tag", "answer"],
)
LISTS = (
    ANSWERS.groupby(["item", "labeler"])
    .apply(lambda rows: list(rows["tag"][rows["answer"]]))
    .reset_index(name="tags")
)


def test_tags_in_every_form_give_one_fit(tmp_path):
    fit = cs.MultiLabelModel().fit(ANSWERS, method="cavi")
    assert fit.evaluate(TAGS).loc["all tags", "f1"] > 0.9
    assert fit.labelers["accuracy"].agg(["idxmax", "idxmin"]).tolist() == [0, 3]
    np.testing.assert_allclose(mean_of(fit, "group_pi")[:, 1], TAGS.mean(), atol=0.04)
    LISTS.to_csv(tmp_path / "lists.csv", index=False)
    for votes in (LISTS, tmp_path / "lists.csv", LISTS.assign(tags=LISTS["tags"].str.join("; "))):
        np.testing.assert_allclose(
            cs.MultiLabelModel().fit(votes, method="cavi").probabilities, fit.probabilities
        )
    assert (
        main(
            [
                "fit",
                str(tmp_path / "lists.csv"),
                "--model",
                "multi-label",
                "--method",
                "cavi",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    assert cs.load(tmp_path / "fit.nc").labels["tags"].tolist() == fit.labels["tags"].tolist()


def test_gold_tags_and_an_export_on_which_nothing_was_ticked(tmp_path):
    def annotation(who, tags):
        result = {"from_name": "q", "type": "choices", "value": {"choices": tags}}
        return {"completed_by": who, "result": [result] * bool(tags)}

    tasks = [
        {"id": i, "annotations": [annotation(j, t) for _, j, t in rows.values]}
        for i, rows in LISTS.groupby("item")
    ]
    pd.Series(tasks).to_json(tmp_path / "export.json", orient="values")
    fit = cs.MultiLabelModel().fit(
        tmp_path / "export.json", {0: ["fox"], 1: []}, method="gibbs", draws=100
    )
    assert len(fit.cases.votes) == len(ANSWERS) and fit.labels["tags"][:2].tolist() == [["fox"], []]


def test_the_command_line_takes_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VOTES.to_csv("votes.csv", index=False)
    for name, table in (("x", X), ("p", CHANCES), ("g", X["a"] > 0)):
        table.rename_axis("item").to_csv(f"{name}.csv")
    given = ["--features", "x.csv", "--classifier", "p.csv", "--groups", "g.csv"]
    assert main(["fit", "votes.csv", *given, "--ordered", "--method", "cavi", "--out", "r"]) == 0
    labels = pd.read_csv("r/labels.csv")
    assert "score_low" in labels and (labels["label"] == TRUTH)[400:].mean() > 0.6
