"""A labeler can't tell gold by its place."""

import numpy as np
import pandas as pd

import crowdstan as cs

GOLD = pd.Series(np.arange(60) % 2)


def planner(seed):
    items = range(260)
    return cs.Planner(cs.YesNoModel(), None, GOLD, items=items, classes=[0, 1], seed=seed)


def gold_places(seed, questions, close):
    own = planner(seed)
    found = []
    for _ in range(questions):
        asked = own.next(1, labeler="a")
        found.append(asked["item"][0] in GOLD.index)
        close(own, asked)
    return found


def answer(own, asked):
    own.record(asked.assign(answer=True))


def test_gold_is_common_at_first_has_no_fixed_places_and_never_stops():
    places = np.array([gold_places(seed, 70, answer) for seed in range(12)])
    assert 0.22 < places[:, :12].mean() < 0.45 and 0.02 < places[:, 30:].mean() < 0.09
    assert places.mean(axis=0).max() < 0.8


def test_skipping_doesnt_bring_the_gold_to_light():
    places = np.array([gold_places(seed, 60, cs.Planner.skip) for seed in range(4)])
    assert places[:, :20].mean() < 0.5 and places.sum(axis=1).max() < 16


def test_gold_is_spread_through_a_batch():
    batches = [planner(seed).next(24, labeler="a")["item"] for seed in range(20)]
    by_quarter = np.mean([batch.isin(GOLD.index) for batch in batches], axis=0).reshape(4, -1)
    assert (np.abs(by_quarter.mean(axis=1) - 0.3) < 0.13).all()
