"""Each check fails on its own fault, under every model, and passes on a sound crowd."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, as_kind, every_model, full_votes

import crowdstan as cs

CROWDS = Path(__file__).parents[2] / "fixtures" / "crowds"
RNG = np.random.default_rng(0)
TRUTH = pd.Series(RNG.integers(3, size=500))
VOTES = accurate_crowd(TRUTH, RNG, labelers=6, accuracy=0.7)


def failed(model, votes, audit=None):
    checks = model.fit(votes, audit=audit, method="cavi").checks
    assert (checks["passed"] == (checks["advice"] == "")).all()
    return set(checks.index[~checks["passed"]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gold", [None, TRUTH[:60]], ids=["no gold", "gold"])
@every_model
def test_a_sound_crowd_passes(model, kind, gold):
    asked, rng = as_kind(VOTES, "yes-no"), np.random.default_rng(1)
    asked["answer"] = (asked["question"] == asked["item"].map(TRUTH)) ^ (
        rng.random(len(asked)) < 0.2
    )
    fit = model().fit(VOTES if kind == "full" else asked, audit=gold, method="cavi")
    assert fit.checks["passed"].all()
    assert list(fit.checks) == ["value", "passed", "advice", "measures", "fails_when"]
    assert fit.checks["measures"].is_unique and "0.05" in fit.checks["fails_when"].iloc[0]
    assert (fit.verdict.level == "good") == (model is cs.CrowdModel and gold is not None)


@pytest.mark.parametrize("model", [cs.DawidSkeneModel(), cs.CrowdModel(robust=False)])
def test_a_plain_fit_that_a_clique_took_over_says_so(model):
    with pytest.warns(cs.CheckWarning, match="overrule 11. of 127"):
        fit = model.fit(CROWDS / "clique.csv", method="cavi")
    assert not fit.checks["passed"][["majority_distance", "independence"]].any()
    assert fit.diagnostics.converged and fit.verdict.level == "poor"
    assert "Don't rely on these labels" in repr(fit) and "'7', '8' nearly always" in repr(fit)


def test_a_class_that_swallowed_the_rest():
    assert "swallowed_classes" in failed(cs.CrowdModel(robust=False), CROWDS / "thin_overlap.csv")


@every_model
def test_designs_that_cant_tell_who_is_right(model, kind):
    two, one = VOTES[VOTES["labeler"] < 2], VOTES[VOTES["labeler"] == VOTES["item"] % 6]
    assert failed(model(), as_kind(two, kind)) & {"identified", "overlap"} == {"identified"}
    assert "overlap" in failed(model(), as_kind(one, kind))
    assert "identified" not in failed(model(), as_kind(two, kind), TRUTH[:60])


@every_model
def test_an_audit_that_was_picked(model, kind):
    agreement = VOTES.groupby("item")["label"].nunique().sort_values(kind="stable")
    for gold in (TRUTH[TRUTH == 1][:25], TRUTH[agreement.index[-40:]], TRUTH[agreement.index[:40]]):
        assert "random_gold" in failed(model(), as_kind(VOTES, kind), gold)


@pytest.mark.parametrize("model", [cs.DawidSkeneModel(), cs.CrowdModel()])
@pytest.mark.parametrize("grades", [5, 21])
def test_ratings_are_told_from_numbered_classes(model, grades):
    rng = np.random.default_rng(1)
    score = rng.uniform(0, grades - 1, 500)[VOTES["item"]]
    rating = (score + rng.normal(0, grades / 7, len(VOTES))).round().clip(0, grades - 1).astype(int)
    assert "unordered_classes" in failed(model, VOTES.assign(label=rating))
    shuffled = np.append(np.arange(0, grades, 2), np.arange(1, grades, 2))[rating]
    assert "unordered_classes" not in failed(model, VOTES.assign(label=shuffled))


@pytest.mark.parametrize("both", ["cat, dog", "cat|dog"])
def test_joined_tags(both):
    names = np.array(["cat", "dog", both])
    assert "one_class_per_item" in failed(
        cs.CrowdModel(), VOTES.assign(label=names[VOTES["label"]])
    )


def test_tags_in_rows_and_as_questions():
    tags = full_votes([(i, j, (i + t) % 4) for i in range(60) for j in range(3) for t in (0, 1)])
    assert "one_class_per_item" in failed(cs.CrowdModel(), cs.read_votes(tags, repeats="all"))
    asked = as_kind(tags, "yes-no").groupby(["item", "labeler", "question"], as_index=False).max()
    assert "one_class_per_item" in failed(cs.YesNoModel(), asked)


@pytest.mark.parametrize("model", [cs.DawidSkeneModel(), cs.CrowdModel()])
def test_the_dentists_of_caries_are_dependent(real, model):
    table = pd.read_csv(Path(os.environ["CROWDSTAN_DATA"], "rater", "caries.csv"), index_col=0)
    teeth = table.loc[table.index.repeat(table.pop("n"))].reset_index(drop=True)
    votes = cs.read_votes(teeth.reset_index(), format="wide")
    assert "the model predicts" in repr(model.fit(votes, method="cavi"))
    assert ("independence" in failed(model, votes)) == isinstance(model, cs.DawidSkeneModel)


def test_the_report_doesnt_vouch_for_labels_that_the_truth_refutes(tmp_path):
    fit = cs.CrowdModel().fit(VOTES, audit=TRUTH[:60], method="cavi")
    fit.report(tmp_path / "report.html", truth=(TRUTH + 1) % 3)
    assert fit.verdict.level == "good"
    page = (tmp_path / "report.html").read_text()
    assert "t rely on these labels. The truth refutes" in page and "Against the truth" in page
    assert "The audit shows" not in page
    fit.report(tmp_path / "right.html", truth=TRUTH)
    assert "The audit shows" in (tmp_path / "right.html").read_text()


@pytest.mark.parametrize("seed", range(4))
def test_labelers_who_lean_to_yes_are_not_taken_for_taggers(seed):
    crowd = cs.simulate.crowd(200, 8, 3 + seed, kind="yes-no", labelers_per_item=4, seed=seed)
    assert "one_class_per_item" not in failed(cs.YesNoModel(), crowd.votes)


def test_checks_seldom_fail_where_the_model_is_true_and_the_labels_are_good():
    crowds = [cs.simulate.crowd(seed=seed) for seed in range(60)]
    fits = [(cs.CrowdModel().fit(c.votes, method="cavi"), c.truth) for c in crowds]
    good = [fit for fit, truth in fits if fit.evaluate(truth).accuracy > 0.8]
    assert len(good) > 40 and sum(not fit.checks["passed"].all() for fit in good) <= 3


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("labelers", "accuracy"), [(3, 0.88), (5, 0.8)])
def test_a_rare_class_raises_no_alarm(seed, labelers, accuracy):
    rng = np.random.default_rng(seed)
    votes = (rng.random((1500, 1)) < 0.03) ^ (rng.random((1500, labelers)) > accuracy)
    assert "swallowed_classes" not in failed(
        cs.CrowdModel(), cs.read_votes(pd.DataFrame(votes), format="wide")
    )


def test_one_judge_under_two_names_fails_until_there_is_gold():
    votes = pd.concat([VOTES, VOTES[VOTES["labeler"] == 0].assign(labeler=9)])
    assert failed(cs.CrowdModel(), votes) == {"independence"}
    with_gold = cs.CrowdModel().fit(votes, audit=TRUTH[:60], method="cavi")
    assert with_gold.checks["passed"].all() and "Note: The labelers '0', '9'" in repr(with_gold)


@pytest.mark.parametrize("robust", [True, False])
def test_gold_clears_a_model_that_was_right_to_leave_the_majority(robust):
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=600))
    keen = np.where(rng.random(600) < 0.35, 0.9, 0.6)  # Six labelers share a leaning to 1.
    votes = pd.DataFrame(
        [
            (i, j, z ^ (rng.random() > 0.93) if j < 3 else int(rng.random() < keen[i]))
            for i, z in truth.items()
            for j in range(9)
        ],
        columns=["item", "labeler", "label"],
    )
    model = cs.CrowdModel(robust=robust)
    fits = [model.fit(votes, audit=gold, method="cavi") for gold in (None, truth[:100])]
    assert [fit.checks["passed"]["majority_distance"] for fit in fits] == [False, True]


@pytest.mark.filterwarnings("error::crowdstan.ConvergenceWarning")
def test_one_judge_of_a_rare_class_gets_no_alarm_about_convergence():
    said = pd.DataFrame({"a": np.random.default_rng(0).random(3000) < 0.03})
    fit = cs.CrowdModel().fit(cs.read_votes(said, format="wide"), method="cavi")
    assert fit.diagnostics.converged and (fit.labels["label"] == said["a"]).all()
