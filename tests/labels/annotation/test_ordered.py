"""Ratings on a scale."""

import numpy as np
import pandas as pd
import pytest
from helpers import check_same_posterior, full_votes, short_chains

import crowdstan as cs
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.recalibration.mean_rating import MeanRating
from crowdstan._reading.kinds.scale import OrderedScale

pytestmark = short_chains


def fitted(votes, audit=None, model=None, **options):
    options = {"method": "cavi", "seed": 1} | options
    return (model or cs.CrowdModel()).fit(votes, audit=audit, **options)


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


def unbiased(grades, noise, raters, items, whole=True, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(grades, size=items) if whole else rng.uniform(0, grades - 1, items)
    wide = (truth[:, None] + rng.normal(0, noise, (items, raters))).round().clip(0, grades - 1)
    return pd.DataFrame(wide.astype(int)), pd.Series(truth)


def ordered(wide, gold=None, **reading):
    return fitted(cs.read_votes(wide, format="wide", **reading), gold, cs.CrowdModel(ordered=True))


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    "design", [(5, 0.5, 7, 600), (11, 0.6, 3, 150), (11, 0.6, 7, 600), (101, 8, 3, 150)]
)
def test_the_score_is_as_good_as_the_mean_of_unbiased_raters(design, whole):
    wide, truth = unbiased(*design, whole)
    plain = ((wide.mean(axis=1) - truth) ** 2).mean() ** 0.5
    assert ordered(wide).evaluate(truth).score_rmse < 1.03 * plain


def test_whole_truths_let_the_score_beat_the_mean():
    wide, truth = unbiased(5, 0.5, 7, 600)
    plain = ((wide.mean(axis=1) - truth) ** 2).mean() ** 0.5
    assert ordered(wide).evaluate(truth).score_rmse < 0.8 * plain


def test_the_mean_rating_shares_a_normal_place_between_uneven_grades():
    votes = full_votes(
        [
            (0, 0, 20),
            (0, 1, 30),
            (1, 0, 0),
            (1, 1, 100),
            (2, 0, 35),
            (2, 1, 10),
            (3, 0, 0),
            (3, 1, 0),
        ]
    )
    problem = state_of(fitted(votes, model=cs.CrowdModel(ordered=True))).problem
    grades = problem.scale.positions
    found = MeanRating(grades, np.zeros(3), np.full(3, 50.0)).shares(problem, np.ones(4))
    places = np.random.default_rng(0).normal(25, 5, 400_000)
    tents = [np.interp(places, grades, own).mean() for own in np.eye(len(grades))]
    np.testing.assert_allclose(found[0], tents, atol=0.003)
    np.testing.assert_allclose(found[:3] @ grades, [25, 50, 22.5], atol=0.01)


def test_a_scores_interval_spreads_each_grade_over_its_width():
    probabilities = np.array([[0, 0.5, 0.5, 0], [0.9, 0.1, 0, 0], [0, 0, 1, 0]])
    for order in (slice(None), slice(None, None, -1)):
        scale = OrderedScale(np.array([1.0, 2, 3, 7])[order])
        found = scale.columns(probabilities[:, order], (0.05, 0.95))
        np.testing.assert_allclose(found["score_low"], [1.6, 1, 3])
        np.testing.assert_allclose(found["score_high"], [4.6, 2, 3])


@pytest.mark.parametrize("name", ["llmjudge", "summeval_relevance"])
def test_with_gold_the_scores_intervals_cover_real_truths(real, name):
    data = real.judges(name)
    fit = fitted(data.votes, data.truth.sample(200, random_state=0), cs.CrowdModel(ordered=True))
    labels = fit.labels.query("not is_gold")
    covered = data.truth[labels.index].between(labels["score_low"], labels["score_high"])
    assert 0.8 < covered.mean() < 0.97


@pytest.mark.parametrize("grades", [5, 11, 101])
def test_flags_on_a_scale_rest_on_order(grades):
    wide, truth = unbiased(grades, grades / 12, 4, 400)
    odd = {
        "harsh": truth - 1,
        "narrow": grades // 2 + (truth > grades // 2) * (grades // 10 + 1),
        "random": truth.sample(frac=1, random_state=0).to_numpy(),
        "constant": grades // 2,
        "reversed": grades - 1 - truth,
    }
    flags = ordered(wide.assign(**odd) + 1).labelers["flag"]
    assert flags[flags != ""].to_dict() == {
        "constant": "uninformative",
        "random": "uninformative",
        "reversed": "contrary",
    }


def test_leniency_is_in_grades():
    wide, truth = unbiased(5, 0.3, 3, 300)
    table = ordered(wide.assign(harsh=truth - 1) + 1).labelers
    np.testing.assert_allclose(table["leniency"], table.index.isin(["harsh"]) * -1, atol=0.06)
    assert (table["flag"] == "").all()


def test_no_judge_of_summaries_who_ranks_them_is_flagged(real):
    data = real.judges("summeval_relevance")
    wide = data.votes.pivot(index="item", columns="labeler", values="label")
    flags = fitted(data.votes, model=cs.CrowdModel(ordered=True)).labelers["flag"]
    assert (flags[wide.corrwith(data.truth).nlargest(3).index] == "").all()


def test_near_grades_that_swap_by_chance_are_no_failure_to_converge():
    assert ordered(unbiased(11, 1.5, 3, 150, seed=4)[0]).diagnostics.converged


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_ordered_planner_starts_from_no_votes():
    names = {"classes": [1, 2, 3, 4, 5], "items": range(20), "labelers": list("abc")}
    planner = cs.Planner(cs.CrowdModel(ordered=True), **names)
    asked = planner.next(6)
    planner.record(asked[["item", "labeler"]].assign(label=3))
    assert (planner.current.labels["label"][asked["item"]] == 3).all()
