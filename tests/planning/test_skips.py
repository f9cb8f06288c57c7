"""What skipping brings."""

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs


def test_skips_dont_bring_more_gold():
    gold = pd.Series([n % 4 for n in range(20)])
    shown = []
    for seed in range(3):
        planner = cs.Planner(
            cs.CrowdModel(), gold=gold, items=range(300), labelers=["p"], seed=seed
        )
        planner.record(planner.next(1).assign(answer="yes"))
        for _ in range(22):
            planner.skip(asked := planner.next(1))
            shown += asked["item"].tolist()
    assert sum(item < 20 for item in shown) <= 3 * 3


@pytest.mark.parametrize("word", ["ignore", "skip", "#N/A"])
def test_a_class_may_have_the_name_of_a_skip(word):
    classes = ["escalate", word]
    truth = pd.Series(np.random.default_rng(0).choice(classes, 40))
    votes = pd.concat(
        pd.DataFrame({"item": truth.index, "labeler": j, "label": truth}) for j in "abc"
    )
    planner = cs.Planner(cs.CrowdModel(), votes[:10], items=truth.index, classes=classes, budget=30)
    planner.run({"a": lambda asked: truth[asked["item"]]})
    planner.record(votes[40:])
    assert len(planner.current.votes) == 120
    assert planner.current.predict(votes)["label"].tolist() == truth.tolist()
    assert len(cs.read_votes(planner.current.votes, repeats="all")) == 120


def test_ignore_stays_a_skip_as_the_answer_to_a_yes_no_question():
    table = pd.DataFrame(
        {"item": [1, 2], "labeler": "a", "question": "ignore", "answer": ["yes", "ignore"]}
    )
    with pytest.warns(cs.CrowdstanWarning, match="no answer"):
        assert cs.read_votes(table, classes=["escalate", "ignore"]).skipped == ((2, "a"),)
