"""A fit of the latent class model recovers simulated truth, and is an ordinary fit."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from helpers import as_kind, mean_of, short_chains
from scipy.special import expit

import crowdstan as cs
from crowdstan._apps.cli import main

SHORT = {"seed": 1, "chains": 2, "warmup": 200, "draws": 200}
MODEL = cs.LatentClassModel("expert + log(seconds)", "site")


def study(items=600, seed=0):
    rng = np.random.default_rng(seed)
    site = rng.choice(["clinic", "village"], items)
    truth = pd.Series((rng.random(items) < np.where(site == "clinic", 0.6, 0.2)).astype(int))
    hardness = rng.normal(size=items)
    item, labeler = np.divmod(np.arange(items * 8), 8)
    seconds = rng.choice([2, 5, 20], len(item))
    log_odds = 1.2 + 1.5 * (labeler < 3) + 0.5 * np.log(seconds) - 1.5 * hardness[item]
    right = rng.random(len(item)) < expit(log_odds)
    columns = {
        "item": item,
        "labeler": labeler,
        "label": np.where(right, truth[item], 1 - truth[item]),
        "expert": labeler < 3,
        "seconds": seconds,
        "site": site[item],
        "address": "private",
    }
    return pd.DataFrame(columns), truth, hardness, pd.Series(right).groupby(labeler).mean()


VOTES, TRUTH, HARDNESS, ACCURACY = study()
FEW = VOTES[VOTES["item"] < 40]


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(VOTES, seed=1)


def test_it_recovers_the_effects_and_the_difficulty(fit):
    assert fit.diagnostics.converged and fit.checks["passed"].all()
    true = pd.Series({"expert": 1.5, "log(seconds)": 0.5, "site[T.village]": np.log(0.25 / 1.5)})
    effects = fit.effects
    assert list(effects.index) == list(true.index)
    width = effects["high"] - effects["low"]
    assert ((effects["effect"] - true).abs() < width).all() and (width < true.abs()).all()
    assert mean_of(fit, "difficulty_sd") == pytest.approx(1.5, abs=0.35)
    assert np.corrcoef(fit.labels["difficulty"], HARDNESS)[0, 1] > 0.55


def test_its_tables_are_the_posteriors(fit):
    np.testing.assert_allclose(fit.labelers["accuracy"], ACCURACY, atol=0.03)
    sensitivity = fit.labelers_by_class.xs(1, level="class")["sensitivity"]
    np.testing.assert_allclose(sensitivity, mean_of(fit, "confusion")[:, 1, 1], atol=2e-3)
    np.testing.assert_allclose(fit.prevalence()["share"], mean_of(fit, "pi"))
    site = VOTES.groupby("item")["site"].first()
    by_site = fit.prevalence(by=site).xs(1, level="class")["share"]
    np.testing.assert_allclose(by_site, TRUTH.groupby(site).mean(), atol=0.04)
    assert fit.verdict.error_low < 1 - fit.evaluate(TRUTH).accuracy < fit.verdict.error_high


@pytest.mark.filterwarnings("ignore::crowdstan.CheckWarning")
def test_loo_and_its_predictions_prefer_it_to_dawid_skene(fit):
    fits = {"ours": fit, "independent": cs.DawidSkeneModel().fit(VOTES, method="gibbs", seed=1)}
    data = {name: own.to_arviz(posterior_predictive=True) for name, own in fits.items()}
    assert az.compare(data).index[0] == "ours"

    def unanimous(votes):
        return (np.ptp(np.reshape(votes, (-1, 600, 8)), axis=2) == 0).sum(axis=1)

    seen = unanimous(VOTES["label"].to_numpy())
    above = {
        n: (unanimous(d.posterior_predictive["answer"].values) >= seen) for n, d in data.items()
    }
    assert above["independent"].mean() < 0.01 and 0.1 < above["ours"].mean() < 0.9
    assert {"prior", "prior_predictive", "log_prior"} <= set(dir(data["ours"]))


def test_it_is_saved_with_only_the_columns_that_it_uses(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = cs.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.effects, fit.effects, atol=1e-5)
    pd.testing.assert_frame_equal(loaded.labels, fit.labels, atol=1e-4)
    assert set(loaded.votes.covariates.table) == {"expert", "seconds", "site"}

    # One site alone, so the fitted levels and means must serve.
    village = VOTES[VOTES["site"] == "village"]
    predicted = loaded.predict(village).drop(columns="is_gold")
    expected = fit.labels.loc[predicted.index, predicted.columns]
    pd.testing.assert_frame_equal(predicted, expected, atol=1e-4)


def test_a_newcomer_counts_as_one_of_the_crowd(fit):
    one = {"item": [0, 1], "labeler": "new", "label": 1, "seconds": 5, "site": "clinic"}
    chances = fit.predict_proba(pd.DataFrame(one | {"expert": [False, True]}))[1]
    assert 0.75 < chances[0] < chances[1] < 0.99


def test_the_plot_the_summary_and_the_report_show_the_effects(fit, tmp_path):
    panels = cs.plots.effects(fit).axes
    assert [[name.get_text() for name in own.get_yticklabels()] for own in panels] == [
        ["expert", "log(seconds)"],
        ["site[T.village]"],
    ]
    fit.report(tmp_path / "report.html")
    assert "<td>log(seconds)</td>" in (tmp_path / "report.html").read_text()
    assert "Effect of expert on the accuracy" in repr(fit)
    with pytest.raises(cs.InputError, match="no effects"):
        cs.plots.effects(cs.DawidSkeneModel().fit(FEW, method="cavi"))


@short_chains
@pytest.mark.parametrize("route", ["gold", "audit"])
def test_known_labels_enter_the_likelihood(route):
    """Here the crowd is wrong on one class, which only they can show."""
    votes = VOTES.assign(label=VOTES["label"] * (np.arange(len(VOTES)) % 5 < 2))
    fit = cs.LatentClassModel().fit(votes, **{route: TRUTH[:100]}, **SHORT)
    assert (fit.labels["label"][:100] == TRUTH[:100]).all()
    assert fit.prevalence()["share"][1] == pytest.approx(TRUTH.mean(), abs=0.06)
    assert fit.prevalence().attrs["checked"] == (route == "audit")


@short_chains
def test_yes_no_votes_and_groups_give_what_full_votes_and_a_formula_do():
    votes = VOTES[VOTES["item"] < 200]
    site = votes.groupby("item")["site"].first()
    asked = cs.read_votes(as_kind(votes, "yes-no", [1]), classes=[0, 1])
    one = cs.LatentClassModel(prevalence="site").fit(votes, **SHORT)
    other = cs.LatentClassModel().fit(asked, groups=site, **SHORT)
    assert np.abs(one.probabilities - other.probabilities).mean(axis=None) < 0.01
    shares = [own.prevalence(by=site)["share"] for own in (one, other)]
    np.testing.assert_allclose(*shares, atol=0.02)


@short_chains
def test_the_approximations_are_compared_with_nuts():
    table = cs.compare_methods(MODEL, VOTES[VOTES["item"] < 200], methods="all", seed=1, draws=200)
    assert set(table.index) == {"nuts", "advi", "fullrank", "pathfinder", "laplace"}
    assert table["agreement"].min() > 0.95


@short_chains
def test_the_command_line_takes_the_formulas(tmp_path, capsys):
    FEW.to_csv(votes := tmp_path / "votes.csv", index=False)
    flags = ["fit", str(votes), "--accuracy", "log(seconds)", "--out", str(tmp_path)]
    assert main([*flags, "--model", "latent-class", "--draws", "100"]) == 0
    assert "difficulty" in pd.read_csv(tmp_path / "labels.csv")
    assert list(cs.load(tmp_path / "fit.nc").effects.index) == ["log(seconds)"]
    assert main([*flags, "--force"]) == 2
    assert "--accuracy needs --model latent-class" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("accuracy", "prevalence", "change", "message"),
    [
        ("secs", None, {}, "names 'secs'.*Did you mean 'seconds'"),
        ("address", None, {}, "'address' is constant"),
        ("seconds", None, {"seconds": FEW["seconds"].where(FEW.index != 9)}, "missing in 1 of"),
        ("seconds + ms", None, {"ms": FEW["seconds"] * 1000}, "'ms' is constant or follows"),
        ("log(seconds - 2)", None, {}, "isn't finite"),
        (None, "seconds", {}, "differs between the votes on one item"),
        ("label ~ expert", None, {}, "right side of a formula"),
        ("expert +* 2", None, {}, "right side of a formula"),
        (["expert"], None, {}, "right side of a formula"),
        ("{open('f', 'w')}", None, {}, "can't use"),
        ("I(seconds.__class__)", None, {}, "can't use"),
        (None, None, {"item": FEW.index}, "identify nothing"),
    ],
)
def test_mistakes_are_named(accuracy, prevalence, change, message):
    with pytest.raises(cs.InputError, match=message):
        cs.LatentClassModel(accuracy, prevalence).fit(FEW.assign(**change))


def test_what_it_cannot_do_is_named(fit):
    for attempt, message in (
        (lambda: MODEL.fit(FEW, method="cavi"), "nuts"),
        (lambda: MODEL.fit(FEW, method="gibbs"), "nuts"),
        (lambda: cs.Planner(MODEL, FEW), "Plan with CrowdModel"),
        (lambda: fit.predict(FEW.assign(site="city")), "a category that the fit didn't"),
        (lambda: fit.predict(FEW.drop(columns="site")), "names 'site'"),
    ):
        with pytest.raises(cs.InputError, match=message):
            attempt()


@short_chains
def test_three_tests_do_not_identify_a_difficulty():
    with pytest.warns(cs.CheckWarning, match="votes from 4 labelers"):
        cs.LatentClassModel().fit(FEW[FEW["labeler"] < 3], **SHORT)
