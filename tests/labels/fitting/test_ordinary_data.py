"""Data that is odd but real gives a sensible result or a clear message, never NaN."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_kind, every_model, full_votes, methods_of, short_chains

import crowdstan as cs

TRUTH = ["a", "b", "c"] * 10
HONEST = [(item, who, label) for item, label in enumerate(TRUTH) for who in "pqr"]
GOLD = dict(enumerate(TRUTH[:6]))
NEXT = {"a": "b", "b": "c", "c": "a"}
RIGHT = dict(enumerate(TRUTH))

# Votes, gold, and labels that must come out.
CASES = {
    "one labeler": ([row for row in HONEST if row[1] == "p"], None, RIGHT),
    "one vote per item": ([(i, "pqrs"[i % 4], k) for i, k in enumerate(TRUTH)], None, RIGHT),
    "shares no item": ([*HONEST, (50, "s", "b"), (51, "s", "a")], None, {50: "b", 51: "a"}),
    "always the same": (HONEST + [(i, "s", "a") for i in range(30)], GOLD, RIGHT),
    "always wrong": (HONEST + [(i, "s", NEXT[k]) for i, k in RIGHT.items()], GOLD, RIGHT),
    "two always disagree": (
        [(i, "p", k) for i, k in RIGHT.items()] + [(i, "q", NEXT[k]) for i, k in RIGHT.items()],
        GOLD,
        RIGHT,
    ),
    "gold lacks a class": (HONEST, {0: "a", 1: "b", 3: "a", 4: "b"}, RIGHT),
    "500 agreeing votes": (HONEST + [(0, f"w{j}", "a") for j in range(500)], None, RIGHT),
    "gold without votes": (HONEST, GOLD | {99: "c"}, RIGHT | {99: "c"}),
    "every item gold": (HONEST, RIGHT, RIGHT),
}


def check(fit, expected):
    assert fit.labels["label"][list(expected)].to_dict() == expected
    np.testing.assert_allclose(fit.probabilities.sum(axis=1), 1)
    table = fit.labelers.copy()
    assert table.pop("gold_accuracy").isna().equals(table["gold_votes"] == 0)
    assert fit.labels.notna().all(axis=None) and table.notna().all(axis=None)
    assert table["accuracy"].between(table["accuracy_low"], table["accuracy_high"]).all()
    assert "nan" not in repr(fit).lower()


@every_model
@pytest.mark.parametrize("case", CASES)
def test_by_cavi(model, kind, case):
    rows, gold, expected = CASES[case]
    check(model().fit(as_kind(full_votes(rows), kind), gold, method="cavi"), expected)


@short_chains
@every_model
@pytest.mark.parametrize(
    "case", ["one labeler", "always wrong", "gold without votes", "every item gold"]
)
def test_by_every_other_method(model, kind, case):
    rows, gold, expected = CASES[case]
    votes = as_kind(full_votes(rows), kind)
    for method in set(methods_of(model(), votes)) - {"cavi"}:
        fit = model().fit(votes, gold, method=method, seed=1, chains=2, warmup=100, draws=100)
        # One labeler, with no gold, can't show which class is which.
        check(fit, expected if gold else {})


@every_model
@pytest.mark.parametrize(
    "names", [[10, 9], [True, False], ["NA", "None"], [0.5, 1.5], ["007", "7"], [1, "one"]], ids=str
)
@pytest.mark.parametrize("categorical", [False, True])
def test_labels_come_back_as_given(model, kind, names, categorical, tmp_path):
    votes = as_kind(full_votes([(i, who, names[i % 2]) for i in range(8) for who in "pq"]), kind)
    if categorical:
        column = "label" if kind == "full" else "question"
        votes[column] = pd.Categorical(votes[column], categories=[*names, "unused"])
    model().fit(votes, {0: names[0], 1: names[1]}, method="cavi").save(tmp_path / "fit.nc")
    found = cs.load(tmp_path / "fit.nc").labels["label"].tolist()
    assert found == names * 4
    assert list(map(type, found[:2])) == list(map(type, names))


@every_model
def test_an_exact_tie_falls_the_same_way_in_any_row_order(model, kind):
    votes = as_kind(full_votes([(0, "p", "a"), (0, "q", "b"), (1, "p", "b"), (1, "q", "a")]), kind)
    first, second = (model().fit(rows, method="cavi") for rows in (votes, votes[::-1]))
    pd.testing.assert_frame_equal(first.labels, second.labels, check_exact=True)
    pd.testing.assert_frame_equal(cs.majority_vote(votes), cs.majority_vote(votes[::-1]))
    np.testing.assert_allclose(first.probabilities, 0.5, atol=1e-6)


@every_model
def test_one_class_only_is_explained_and_classes_settles_it(model, kind):
    votes = as_kind(full_votes([(i, who, "a") for i in range(5) for who in "pq"]), kind)
    with pytest.raises(cs.InputError, match=r"only one class.*classes="):
        model().fit(votes)
    check(model().fit(cs.read_votes(votes, classes=["b", "a"]), method="cavi"), {0: "a", 4: "a"})


@every_model
def test_a_class_that_nobody_picks(model, kind):
    with pytest.warns(cs.CrowdstanWarning, match="'d'"):
        fit = model().fit(as_kind(full_votes(HONEST), kind), GOLD | {77: "d"}, method="cavi")
    check(fit, RIGHT | {77: "d"})


@pytest.mark.parametrize("model", [cs.YesNoModel, cs.CrowdModel])
def test_an_item_with_only_no_answers_gets_the_remaining_class(model):
    noes = pd.DataFrame(
        {"item": 40, "labeler": list("ppqq"), "question": list("abab"), "answer": False}
    )
    votes = pd.concat([as_kind(full_votes(HONEST), "yes-no"), noes])
    check(model().fit(votes, GOLD, method="cavi"), {40: "c"})
    assert cs.majority_vote(votes)["label"][40] == "c"


@every_model
def test_useless_and_contrary_labelers_are_flagged(model, kind):
    truth, rng = dict(enumerate(TRUTH * 6)), np.random.default_rng(1)
    habits = {
        **dict.fromkeys("pqr", lambda k: k),
        "same": lambda k: "a",
        "random": lambda k: str(rng.choice(list("abc"))),
        "wrong": NEXT.get,
    }
    rows = [(i, who, habit(k)) for i, k in truth.items() for who, habit in habits.items()]
    fit = model().fit(as_kind(full_votes([*rows, (0, "new", "b")]), kind), GOLD, method="cavi")
    flags = fit.labelers["flag"]
    assert flags[flags != ""].to_dict() == {
        "same": "uninformative",
        "random": "uninformative",
        "wrong": "contrary",
    }


def small_crowd(kind, seed):
    return cs.simulate.crowd(40, 6, 3, gold=seed % 2 * 9, kind=kind, seed=seed)


@every_model
def test_row_order_doesnt_change_cavis_probabilities(model, kind):
    # The last two crowds of full votes have labelers who are taken for copies.
    for seed in (*range(10), 140, 657):
        crowd = small_crowd(kind, seed)
        shuffled = crowd.votes.sample(frac=1, random_state=seed)
        fits = [model().fit(votes, crowd.gold, method="cavi") for votes in (crowd.votes, shuffled)]
        pd.testing.assert_frame_equal(*(fit.probabilities for fit in fits), atol=1e-10)
