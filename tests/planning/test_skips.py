"""What skipping brings."""

import pandas as pd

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
