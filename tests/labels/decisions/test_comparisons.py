"""One labeler beside another, and one fit beside an earlier one."""

import numpy as np
import pytest
from fooled_crowd import TRUTH, VOTES
from helpers import accurate_crowd, as_kind, full_votes

import crowdstan as cs


def test_a_judge_beside_people():
    judge = accurate_crowd(TRUTH, np.random.default_rng(1), 1, 0.9).assign(labeler=9)
    fit = cs.CrowdModel().fit([VOTES.to_frame(), judge], audit=TRUTH[:200], method="cavi")
    better, alike = fit.compare_labelers(9, [0, 1, 2]), fit.compare_labelers(0, 1)
    assert better.checked and better.chance > 0.99 and better.low < 0.2 < better.high
    assert 0.1 < alike.chance < 0.9 < fit.compare_labelers(0, 1, margin=0.1).chance
    assert "no more than 0.2 less accurate" in repr(fit.compare_labelers(0, 9, margin=0.2))
    assert fit.compare_labelers(1, 0).chance == pytest.approx(1 - alike.chance)


def test_changes_between_weeks():
    first = full_votes([(i, "p", "ab"[i % 2]) for i in range(10)])
    second = full_votes([(i, who, "ab"[(i + (i == 3)) % 2]) for i in range(12) for who in "qr"])
    earlier, later = (cs.CrowdModel().fit(v, method="cavi") for v in (first, [first, second]))
    assert later.changes(earlier)[["earlier_label", "label"]].to_dict("index") == {
        3: {"earlier_label": "b", "label": "a"}
    }


def test_without_an_audit_it_compares_agreement_with_the_rest():
    rng = np.random.default_rng(0)
    people = accurate_crowd(TRUTH, rng, 5, 0.8).sample(frac=0.6, random_state=0)
    judge = accurate_crowd(TRUTH, rng, 1, 0.6).assign(labeler=9)
    pairs = people.merge(people, on="item").query("labeler_x != labeler_y")
    said = pairs["item"].map(judge["label"])
    gaps = 1.0 * (said == pairs["label_y"]) - (pairs["label_x"] == pairs["label_y"])
    gaps = gaps.groupby(pairs["item"]).mean()

    fit = cs.CrowdModel().fit([people, judge], method="cavi")
    found = fit.compare_labelers(9, range(5), margin=0.02)
    assert found.difference == pytest.approx(gaps.mean()) and found.chance < 0.01
    assert found.high - found.low == pytest.approx(2 * 1.645 * gaps.sem(), rel=0.03)
    assert not found.checked and "agrees as often" in repr(found)
    assert fit.compare_labelers(range(5), 9).difference == pytest.approx(-gaps.mean())


def test_agreement_joins_kinds_of_vote_and_needs_a_third_labeler():
    full = full_votes([(i, who, int(i < 10)) for i in range(20) for who in "ab"])
    asked = as_kind(full_votes([(i, "c", int(i < 15)) for i in range(20)]), "yes-no", [0])
    fit = cs.CrowdModel().fit([full, asked], method="cavi")
    assert fit.compare_labelers("c", "a").difference == pytest.approx(-0.25)
    assert fit.compare_labelers("a", "b").high > 0.05
    with pytest.raises(cs.InputError, match="from a third labeler"):
        cs.CrowdModel().fit(full, method="cavi").compare_labelers("a", "b")
