"""Scores as votes, from reading to labels."""

import numpy as np
import pandas as pd
import pytest
from helpers import check_same_posterior, short_chains
from scored_crowd import scored_crowd, scores_by_class, scores_of

import crowdstan as cs
from crowdstan._labels.tables.scorers import auc
from crowdstan._reading.scores import RawScores

pytestmark = short_chains


def fitted(votes, audit=None, model=None, **options):
    options = {"method": "cavi", "seed": 1} | options
    return (model or cs.CrowdModel()).fit(votes, audit=audit, **options)


def test_people_and_scorers_together_beat_either():
    scores, labels, truth = scored_crowd(2000)
    both = pd.concat([scores, labels])
    alone = [fitted(votes).evaluate(truth) for votes in (scores, labels)]
    together = fitted(both).evaluate(truth)
    assert together.accuracy > max(each.accuracy for each in alone) + 0.02
    assert together.log_loss < min(each.log_loss for each in alone)


def test_scores_beat_the_same_scores_cut_at_the_midpoint():
    scores, _, truth = scored_crowd(2000)
    cut = scores.assign(label=(scores["score"] > 0.5) * 1).drop(columns="score")
    assert fitted(scores).evaluate(truth).accuracy > fitted(cut).evaluate(truth).accuracy + 0.02


def test_nuts_gibbs_and_cavi_agree():
    scores, labels, truth = scored_crowd(150)
    votes, model = pd.concat([scores, labels]), cs.CrowdModel(robust=False)
    nuts, gibbs = (
        fitted(votes, truth[:40], model, method=method, chains=2, draws=1500)
        for method in ("nuts", "gibbs")
    )
    check_same_posterior(nuts, gibbs)
    assert nuts.posterior["scoring"].shape[2:] == (6, 2, 1, 7)
    for other in (gibbs, fitted(votes, truth[:40], model)):
        assert (nuts.probabilities - other.probabilities).abs().mean().max() < 0.02


def test_a_labeler_who_only_says_nine_tenths_or_more_is_useful():
    scores, _, truth = scored_crowd(1000)
    right = np.random.default_rng(1).random(len(truth)) < 0.9
    high = np.where((truth == 1) == right, 0.99, 0.9)
    sure = pd.DataFrame({"item": truth.index, "labeler": "sure", "score": high})
    fit = fitted(pd.concat([scores, sure]))
    assert fit.evaluate(truth).accuracy > fitted(scores).evaluate(truth).accuracy + 0.04
    assert fit.labelers["accuracy"].idxmax() == "sure"


def test_with_more_classes_the_question_names_the_class():
    scores, truth = scores_by_class()
    fit = fitted(scores)
    best = scores.groupby(["item", "question"])["score"].mean().unstack().idxmax(axis=1)
    assert fit.evaluate(truth).accuracy > (best == truth).mean() - 0.025 > 0.8
    with pytest.raises(cs.InputError, match="column 'question'"):
        fitted(scores.drop(columns="question"), truth[:30])


def test_a_score_for_the_first_of_two_classes_is_mirrored():
    scores, _, _ = scored_crowd(100)
    first = scores["labeler"] == "bold"
    mixed = scores.assign(
        question=1 - first, score=scores["score"].mask(first, 1 - scores["score"])
    )
    np.testing.assert_allclose(fitted(mixed).probabilities, fitted(scores).probabilities, atol=1e-6)


def test_gold_names_the_classes_and_high_scores_favour_the_second():
    scores, _, truth = scored_crowd(300)
    named = truth.map({0: "fine", 1: "toxic"})
    fit = fitted(scores, named[:40])
    assert list(fit.votes.classes) == ["fine", "toxic"]
    np.testing.assert_allclose(fit.probabilities, fitted(scores, truth[:40]).probabilities)


def test_the_scale_changes_nothing():
    scores, _, _ = scored_crowd(200)
    percent = cs.read_votes(scores.assign(score=100 * scores["score"]), scale=(0, 100))
    np.testing.assert_allclose(fitted(percent).probabilities, fitted(scores).probabilities)
    with pytest.warns(cs.CrowdstanWarning, match="taken to run from"):
        fitted(scores.assign(score=100 * scores["score"]))


def test_a_saved_fit_predicts_scores_on_the_scale_that_it_learned(tmp_path):
    scores, _, truth = scored_crowd(400)
    fitted(scores, truth[:50]).save(tmp_path / "fit.nc")
    fit = cs.load(tmp_path / "fit.nc")
    one = scores[scores["item"] == 77]
    np.testing.assert_allclose(fit.predict_proba(one), fit.probabilities.loc[[77]], atol=1e-6)
    stranger = scores_of(truth, np.random.default_rng(5), {"new": (0, 1)})
    assert (fit.predict(stranger)["label"] == truth).mean() > 0.68
    with pytest.raises(cs.InputError, match="earlier scores run from 0 to 1"):
        fit.predict(one.assign(score=70))


def test_the_decisions_take_scores():
    scores, labels, truth = scored_crowd(1000)
    fit = fitted(pd.concat([scores, labels]), truth[:200])
    accepted = fit.triage(0.9).accepted["label"]
    assert len(accepted) > 300
    assert (accepted == truth[accepted.index]).mean() > 0.9
    assert fit.prevalence()["low"][1] < truth.mean() < fit.prevalence()["high"][1]
    assert fit.sample_labels(20, seed=1).mean().mean() == pytest.approx(truth.mean(), abs=0.04)
    assert (cs.majority_vote(scores)["label"] == truth).mean() > 0.75
    assert 0.1 < cs.agreement(scores).alpha < 0.4


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (cs.DawidSkeneModel(), "CrowdModel those and scores"),
        (cs.CrowdModel(ordered=True), "reads ratings"),
        (cs.CrowdModel(prior=1.0), "not scores"),
    ],
)
def test_models_that_cant_read_scores_say_so(model, message):
    with pytest.raises(cs.InputError, match=message):
        fitted(scored_crowd(30)[0], model=model)


@pytest.mark.parametrize("gold", [10, 100])
def test_gold_shows_scores_that_favour_the_first_class(gold):
    scores, _, truth = scored_crowd(400)
    named = truth.map({0: "incorrect", 1: "correct"})
    with pytest.warns(cs.CheckWarning, match=r"classes=\['incorrect', 'correct'\]"):
        assert fitted(scores, named[:gold]).verdict.level == "poor"
    fit = fitted(cs.read_votes(scores, classes=["incorrect", "correct"]), named[:gold])
    assert fit.checks.loc["score_direction", "value"] > 0.3
    assert fit.evaluate(named).accuracy > 0.8


def test_the_auc_is_that_of_all_pairs_of_cases():
    rng = np.random.default_rng(0)
    score, true = rng.integers(5, size=30), rng.random(30)
    pairs = np.outer(true, 1 - true) * (1 - np.eye(30))
    wins = (np.sign(score[:, None] - score) + 1) / 2
    found = auc(RawScores(None, np.ones(30, dtype=int), None, score), true, 2)
    np.testing.assert_allclose(found, [np.nan, (pairs * wins).sum() / pairs.sum()])


def test_a_scorers_auc_is_near_the_true_one():
    scores, labels, truth = scored_crowd(1500)
    found = fitted(pd.concat([scores, labels])).labelers["auc"]
    assert found.isna().sum() == 3
    for name, own in scores.groupby("labeler"):
        true, false = (own["score"][(truth == k).to_numpy()].to_numpy() for k in (1, 0))
        assert found[name] == pytest.approx((true[:, None] > false).mean(), abs=0.05)


def test_plots_and_the_report_take_scores(tmp_path):
    scores, labels, truth = scored_crowd(600)
    days = pd.Timestamp("2026-01-05") + pd.to_timedelta(truth.index % 28, "D")
    votes = pd.concat([scores, labels])
    fit = fitted(votes.assign(time=days[votes["item"]]), truth[:100])
    kind = cs.plots.scorers(fit, ["kind"]).axes[0].lines[1]
    assert np.interp(0.5, kind.get_ydata(), kind.get_xdata()) == pytest.approx(0.84, abs=0.05)
    assert len(cs.plots.scorers(fit).axes) == 3
    assert len(cs.plots.labeler(fit, "kind").axes) == 2
    assert sum(bar.get_height() for bar in cs.plots.agreement(fit).axes[0].patches) == 600
    assert not fit.monitor()["changed"].any()
    fit.report(tmp_path / "report.html")
    assert "What a score means" in (tmp_path / "report.html").read_text()
    with pytest.raises(cs.InputError, match="gave no scores"):
        cs.plots.scorers(fit, ["person-0"])


def noisy_scores(rng, truth):
    return 1 / (1 + np.exp(1 - 2 * truth - rng.normal(size=len(truth))))


@pytest.mark.parametrize("constant", [{"b": 0.9}, {"b": 0.9, "c": 0.9}, {"b": 0.0}])
def test_a_scorer_who_never_varies_changes_no_accuracy(constant):
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.random(400) < 0.4).astype(int)
    good = {"good": noisy_scores(rng, truth)}

    def accuracy(columns):
        votes = cs.read_votes(
            pd.DataFrame(columns).reset_index(names="item"), format="wide", scale=(0, 1)
        )
        return cs.CrowdModel().fit(votes, method="cavi").evaluate(truth).accuracy

    assert accuracy(good | constant) == pytest.approx(accuracy(good), abs=0.015)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.log, "log-probabilities"),
        (lambda p: (10 * p).round().mask(p.index == 0, -1), "stands for no answer"),
    ],
)
def test_a_doubtful_scale_is_asked_for(change, cause):
    rng = np.random.default_rng(0)
    votes = pd.DataFrame(np.ndindex(400, 3), columns=["item", "labeler"])
    scores = noisy_scores(rng, votes["item"] % 2)
    with pytest.raises(cs.InputError, match=f"{cause}.*scale="):
        cs.CrowdModel().fit(votes.assign(score=change(scores)), method="cavi")
