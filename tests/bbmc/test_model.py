import warnings

import arviz as az
import numpy as np
import pandas as pd
import pytest
from helpers import mean_of, short_chains
from scipy import stats

import crowdstan as cs
from crowdstan._reading.side.features import read_features

QUICK = {"seed": 1, "warmup": 100, "draws": 100, "chains": 2}


def test_predictions_average_the_probit_over_beta_on_the_features_own_scale(opinions_fit):
    new = pd.DataFrame({"x2": [0.3, -2.0], "x1": [1.0, 0.5]}, ["u", "v"])
    beta = opinions_fit.posterior["beta"].sel(labeler=2).to_numpy()
    expected = stats.norm.cdf(beta @ np.array([[1, 1.0, 0.3], [1, 0.5, -2.0]]).T).mean(axis=(0, 1))
    found = opinions_fit.predict_proba(new, labeler=2)
    assert list(found.index) == ["u", "v"] and list(found.columns) == [-1, 1]
    np.testing.assert_allclose(found, np.column_stack([1 - expected, expected]))


def test_the_units_of_features_dont_matter(opinions, opinions_fit):
    moved = opinions.features * [1000, 0.01] + [5, -3]
    fit = cs.PreferenceModel(3).fit(opinions.votes, moved, seed=2, draws=3000)
    expected = opinions_fit.predict_proba(opinions.features, 0)
    np.testing.assert_allclose(fit.predict_proba(moved, 0), expected, atol=0.02)
    slopes = mean_of(fit, "beta")[:, 1:] * [1000, 0.01]
    np.testing.assert_allclose(slopes, mean_of(opinions_fit, "beta")[:, 1:], atol=0.05)


@short_chains
@pytest.mark.parametrize("names", [("no", "yes"), (9, 10), (False, True)])
def test_the_class_that_sorts_last_is_plus_one(names):
    x = pd.DataFrame({"x": np.linspace(-1, 1, 40)})
    votes = pd.DataFrame({"item": x.index, "labeler": "p", "label": [names[v > 0] for v in x["x"]]})
    fit = cs.PreferenceModel().fit(cs.read_votes(votes, classes=names[::-1]), x, **QUICK)
    assert fit.posterior["beta"].sel(feature="x").mean() > 1
    assert tuple(fit.predict_proba(x, "p").columns) == names


@short_chains
def test_categories_get_a_column_each_and_one_yes_no_question_is_two_classes():
    x = pd.DataFrame({"colour": pd.Categorical(["red", "green", "blue"] * 20)})
    votes = pd.DataFrame(
        {"item": x.index, "labeler": 0, "question": "ripe", "answer": x["colour"] == "red"}
    )
    fit = cs.PreferenceModel().fit(votes, x, **QUICK)
    assert list(fit.posterior["feature"]) == ["intercept", "colour=green", "colour=red"]
    assert fit.predict_proba(x[:1], 0)[True][0] > 0.8
    with pytest.raises(cs.InputError, match="not 'pink'"):
        fit.predict_proba(pd.DataFrame({"colour": pd.Categorical(["pink"])}), 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x.assign(x1=x["x1"].where(x.index != 7)), "row 7: feature 'x1' is missing"),
        (lambda x: x.assign(x1=np.inf), "isn't finite"),
        (lambda x: x.assign(c=2), "'c' is constant"),
        (lambda x: x.assign(t="red"), "isn't a number.*category"),
        (lambda x: x.iloc[:100], "have no features"),
        (lambda x: pd.concat([x, x[:1]]), "has a row already"),
        (lambda x: x.to_numpy(), "DataFrame or a path"),
    ],
)
def test_bad_features_are_refused(opinions, spoil, message):
    with pytest.raises(cs.InputError, match=message):
        cs.PreferenceModel().fit(opinions.votes, spoil(opinions.features))


def test_other_mistakes_are_refused(opinions, opinions_fit):
    votes, x = opinions.votes, opinions.features
    mistakes = {
        "exactly two classes": lambda: cs.PreferenceModel().fit(
            votes.assign(label=votes.index % 3), x
        ),
        "max_preferences of 4": lambda: cs.PreferenceModel().fit(votes, x, "nuts"),
        "sigma must be": lambda: cs.PreferenceModel(sigma=0),
        "Labeler 'x' has no votes": lambda: opinions_fit.predict_proba(x, "x"),
        "lack 'x2'": lambda: opinions_fit.predict_proba(x[["x1"]], 0),
        "Unknown utility": lambda: opinions_fit.suggest(1, 0, utility="gain"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(cs.InputError, match=message):
            mistake()


def test_features_from_a_file_may_have_decimal_commas(tmp_path):
    path = tmp_path / "features.csv"
    path.write_text("Sizes\n\nItem;width;depth\n007;1,5;2\n;;\n7;-0,25;3e2\n")
    assert read_features(path).to_dict("index") == {
        "007": {"width": 1.5, "depth": 2},
        "7": {"width": -0.25, "depth": 300},
    }
    path.write_text("item;price\na;1,250\nb;12\n")
    with pytest.raises(cs.InputError, match="decimals or thousands"):
        read_features(path)


def test_suggestions_are_open_distinct_and_ordered(opinions, opinions_fit):
    queries = opinions_fit.suggest(20, target=0)
    assert len(queries) == 20 and queries["item"].is_unique
    assert queries["gain"].is_monotonic_decreasing
    assert queries.merge(opinions.votes).empty
    assert set(opinions_fit.suggest(9, 0, items=[1, 2])["item"]) <= {1, 2}


def test_a_warm_update_equals_a_fresh_fit_and_takes_new_items_and_labelers(opinions, opinions_fit):
    votes, x = opinions.votes, opinions.features
    early = (votes["item"] < 100) & (votes["labeler"] < 5)
    first = cs.PreferenceModel(3).fit(votes[early], x[:100], seed=1, draws=3000)
    later = first.update(votes[~early], x[100:], seed=1)
    assert len(first.votes) == early.sum() and len(later.votes) == len(votes)
    np.testing.assert_allclose(mean_of(later, "beta"), mean_of(opinions_fit, "beta"), atol=0.06)


def test_it_saves_loads_and_opens_in_arviz(opinions, opinions_fit, tmp_path):
    opinions_fit.save(tmp_path / "fit.nc")
    loaded = cs.load(tmp_path / "fit.nc")
    assert loaded.posterior.identical(opinions_fit.posterior)
    assert loaded.diagnostics == opinions_fit.diagnostics
    pd.testing.assert_frame_equal(loaded.suggest(5, 0), opinions_fit.suggest(5, 0))
    data = loaded.to_arviz(posterior_predictive=True)
    assert len(az.summary(data)) == 6 * 3
    assert data["log_likelihood"]["answer"].shape == (4, 3000, len(opinions.votes))
    assert (data["posterior_predictive"]["answer"] == data["observed_data"]["answer"]).mean() > 0.6


def test_chains_that_disagree_warn():
    study = cs.simulate.preferences(seed=1)
    with pytest.warns(cs.ConvergenceWarning, match="R-hat"):
        fit = cs.PreferenceModel().fit(study.votes, study.features, seed=1, warmup=1, draws=10)
    assert not fit.diagnostics.converged


def test_too_many_features_are_refused_and_a_long_run_is_announced():
    study = cs.simulate.preferences(1200, 3, seed=1)
    ids = study.features.assign(name=pd.Categorical(study.features.index))
    with pytest.raises(cs.InputError, match="1,204 features; the limit"):
        cs.PreferenceModel().fit(study.votes, ids)
    with (
        warnings.catch_warnings(action="error", category=cs.CrowdstanWarning),
        pytest.raises(cs.CrowdstanWarning, match="will take roughly"),
    ):
        cs.PreferenceModel().fit(study.votes, ids.assign(name=pd.Categorical(ids.index % 600)))
