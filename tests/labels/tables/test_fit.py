import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import full_votes, vote_probability
from sklearn import metrics

import crowdstan as cs

every_method = pytest.mark.parametrize("method", ["nuts", "advi", "cavi"])


@every_method
def test_every_method_gives_the_same_shape_of_fit(mixed, mixed_fit, method):
    fit = mixed_fit(method)
    assert list(fit.labels.columns) == ["label", "confidence", "votes", "is_gold"]
    assert fit.labels["votes"].to_dict() == mixed.votes["item"].value_counts().to_dict()
    gold = fit.labels[fit.labels["is_gold"]]
    assert gold["label"].to_dict() == mixed.gold.to_dict() and (gold["confidence"] == 1).all()
    assert fit.posterior["theta"].dims == ("chain", "draw", "labeler", "true_class", "asked_class")
    np.testing.assert_allclose(fit.posterior["confusion"].sum("voted_class"), 1)
    np.testing.assert_allclose(fit.look_alikes.sum(axis=1), 1)
    assert (
        (fit.diagnostics.max_rhat is None)
        == (method != "nuts")
        == (fit.diagnostics.elbo is not None)
    )
    assert list(fit.timing) == ["compile", "inference", "postprocess"]


def test_probabilities_and_log_likelihood_follow_from_the_draws(mixed, mixed_fit):
    fit, item = mixed_fit("advi", robust=False), 100
    own, joints = list(mixed.votes[mixed.votes["item"] == item].itertuples()), []
    draws = [
        fit.posterior[name][0].to_numpy() for name in ("pi", "look_alike", "theta", "confusion")
    ]
    for pi, passes, *answers in zip(*draws, strict=True):
        by_apparent = [np.prod([vote_probability(v, k, *answers) for v in own]) for k in range(3)]
        joints.append(pi * (passes @ by_apparent))
    totals = np.sum(joints, axis=1)
    np.testing.assert_allclose(fit.probabilities.loc[item], (joints / totals[:, None]).mean(axis=0))
    pointwise = fit.to_arviz()["log_likelihood"]["votes"].sel(item=item)[0]
    np.testing.assert_allclose(pointwise, np.log(totals))


@every_method
def test_labeler_accuracy_and_its_interval_match_the_simulated_truth(mixed, mixed_fit, method):
    true, table = mixed.parameters, mixed_fit(method).labelers
    prevalence = true["pi"] @ true["look_alike"]
    yes_no = np.where(np.eye(3), true["theta"], 1 - true["theta"]).mean(axis=2) @ prevalence
    full = np.einsum("jkk,k->j", true["confusion"], prevalence)
    share_full = mixed.votes["label"].notna().groupby(mixed.votes["labeler"]).mean().to_numpy()
    actual = share_full * full + (1 - share_full) * yes_no
    np.testing.assert_allclose(table["apparent_accuracy"], actual, atol=0.05)
    seen = true["look_alike"]  # Against the truth, the items that look like another class count.
    yes_no = np.where(np.eye(3), seen @ true["theta"], 1 - seen @ true["theta"]).mean(axis=2)
    full = np.einsum("jkk->jk", seen @ true["confusion"])
    actual = share_full * (full @ true["pi"]) + (1 - share_full) * (yes_no @ true["pi"])
    assert ((table["accuracy_low"] <= actual) & (actual <= table["accuracy_high"])).sum() >= 5


@every_method
def test_predict_repeats_the_fit_on_its_own_votes(mixed, mixed_fit, method):
    fit, new = mixed_fit(method), mixed.votes[mixed.votes["item"] >= 200]
    predicted = fit.predict(new.assign(item=new["item"] + 1000))
    np.testing.assert_allclose(predicted["confidence"], fit.labels["confidence"][200:])
    assert predicted["label"].tolist() == fit.labels["label"][200:].tolist()


@every_method
def test_predict_gives_strangers_the_prior(mixed_fit, method):
    fit = mixed_fit(method)
    one, three = (
        fit.predict(full_votes([("x", f"s{j}", 2) for j in range(n)])).loc["x"] for n in (1, 3)
    )
    assert three["label"] == 2 and three["confidence"] > one["confidence"] + 0.1
    with pytest.raises(cs.InputError, match="name '7'"):
        fit.predict(full_votes([("x", 0, 7)]))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", ["nuts", "cavi"])
def test_arviz_reads_it(mixed_fit, method):
    data = mixed_fit(method).to_arviz()
    assert len(az.summary(data, var_names=["pi", "theta"])) == 3 + 8 * 9
    assert az.plot_trace(data, var_names=["pi"]) is not None
    plt.close("all")
    loo = az.loo(data)
    naive = float(data["log_likelihood"]["votes"].mean(["chain", "draw"]).sum())
    assert 1.1 * naive < (loo.elpd_loo if az.__version__[0] == "0" else loo.elpd) < naive
    if method == "nuts":
        assert data["sample_stats"]["diverging"].shape == (4, 1000)


def test_replicated_votes_look_like_the_real_ones(mixed_fit):
    data = mixed_fit("cavi").to_arviz(log_likelihood=False, posterior_predictive=True)
    observed, replicated = data["observed_data"]["answer"], data["posterior_predictive"]["answer"]
    assert float(replicated.mean()) == pytest.approx(float(observed.mean()), abs=0.01)
    assert (replicated == observed).mean() > 0.6


def test_evaluate_agrees_with_scikit_learn_and_ignores_gold(mixed, mixed_fit):
    fit, truth = mixed_fit("cavi"), mixed.truth
    score, labels = fit.evaluate(pd.concat([mixed.gold, truth])), fit.labels["label"][truth.index]
    assert score.n_items == len(truth)
    assert score.accuracy == pytest.approx(metrics.accuracy_score(truth, labels))
    assert score.log_loss == pytest.approx(
        metrics.log_loss(truth, fit.probabilities.loc[truth.index])
    )
    np.testing.assert_array_equal(score.confusion, metrics.confusion_matrix(truth, labels))
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, labels)
    np.testing.assert_allclose(score.per_class[["precision", "recall"]].T, [precision, recall])
    bands = score.calibration
    assert np.average(bands["accuracy"], weights=bands["items"]) == pytest.approx(score.accuracy)
    with pytest.raises(cs.InputError, match="none of the fit's items"):
        fit.evaluate({"x": 1})
