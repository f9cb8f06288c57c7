"""Planning with labelers who give scores."""

import numpy as np
import pandas as pd
import pytest
from scored_crowd import HABITS, scored_crowd, scores_by_class

import crowdstan as cs

SCORES, LABELS, TRUTH = scored_crowd(200)
BOTH = pd.concat([SCORES, LABELS], ignore_index=True)


def test_scorers_are_asked_for_scores_and_people_for_labels(tmp_path):
    planner = cs.Planner(cs.CrowdModel(), BOTH.sample(frac=0.5, random_state=0), TRUTH[:20])
    asked = planner.next(120)
    assert set(asked["kind"]) == {"score", "full"}
    assert (asked["labeler"].isin(list(HABITS)) == (asked["kind"] == "score")).all()
    assert (asked.loc[asked["kind"] == "score", "question"] == 1).all()

    planner.save(tmp_path / "planner.nc")
    planner = cs.load(tmp_path / "planner.nc")
    planner.release(asked[:30])
    planner.release(asked[30:60].drop(columns="kind"))
    planner.skip(asked[60:90])
    assert len(planner.pending) == 30
    planner.record(asked[90:].merge(BOTH))
    assert planner.pending.empty


def test_with_a_cost_for_one_kind_only_those_who_give_it_are_asked():
    some = BOTH.sample(frac=0.5, random_state=0)
    for kind, labelers in {"score": SCORES["labeler"], "full": LABELS["labeler"]}.items():
        asked = cs.Planner(cs.CrowdModel(), some, costs={kind: 1}).next(60)
        assert len(asked) == 60
        assert set(asked["labeler"]) == set(labelers)


def test_a_planner_starts_from_nothing_with_scores_of_several_classes():
    scores, truth = scores_by_class(40)
    names = {"items": truth.index, "labelers": list(HABITS), "classes": sorted(set(truth))}
    planner = cs.Planner(cs.CrowdModel(), costs={"score": 1}, **names)
    for _ in range(4):
        planner.record(planner.next(60).merge(scores))
        assert planner.pending.empty
    assert planner.current.evaluate(truth).accuracy > 0.7


def test_scores_that_name_no_class_need_no_classes():
    assert len(cs.Planner(cs.CrowdModel(), SCORES[:-20]).next(5)) == 5


@pytest.mark.parametrize("top", [1, 10])
def test_chosen_scores_beat_random_ones(top):
    scores, _, truth = scored_crowd(400)
    votes = cs.read_votes(scores.assign(score=top * scores["score"]), scale=(0, top))
    how = {"truth": truth, "budget": 640, "batch": 160}
    chosen, random = (
        cs.replay(cs.CrowdModel(), votes, truth[:60], policy=policy, **how).iloc[-1]
        for policy in ("planner", "random")
    )
    np.testing.assert_array_equal([chosen["questions"], random["questions"]], 640)
    assert chosen["accuracy"] > random["accuracy"] + 0.02
