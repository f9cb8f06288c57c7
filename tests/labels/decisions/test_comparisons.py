"""One labeler beside another, and one fit beside an earlier one."""

import numpy as np
import pytest
from fooled_crowd import TRUTH, VOTES
from helpers import accurate_crowd, full_votes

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
