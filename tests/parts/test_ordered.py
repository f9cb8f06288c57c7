"""Ratings on a scale."""

import numpy as np
import pandas as pd
import pytest
from helpers import check_same_posterior, full_votes, short_chains

import crowdstan as cs

pytestmark = short_chains


def fitted(votes, gold=None, model=None, **options):
    return (model or cs.CrowdModel()).fit(votes, gold, **{"method": "cavi", "seed": 1} | options)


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
