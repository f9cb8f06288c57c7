"""Chosen questions against random ones, and what choosing costs in time."""

import numpy as np
import pandas as pd
from common import show, timed

import crowdstan as cs

POLICIES = ("planner", "random")


def curves(data, questions_per_item, seeds, batch=40):
    """Mean accuracy by questions per item, a column per policy."""
    options = {"truth": data.truth, "budget": questions_per_item * len(data.truth), "batch": batch}
    runs = pd.concat(
        cs.replay(cs.CrowdModel(), data.votes, audit=data.gold, policy=policy, seed=seed, **options)
        for policy in POLICIES
        for seed in seeds
    )
    return runs.pivot_table("accuracy", "questions_per_item", "strategy")


def real_votes():
    steps, rows = [1, 2, 3, 4, 5, 6], {}
    for name, data in (("Catalina", cs.datasets.catalina()), ("Animals", cs.datasets.animals())):
        table = curves(data, steps[-1], range(5))
        rows |= {(name, p): np.interp(steps, table.index, table[p]) for p in POLICIES}
    show("Accuracy by questions per item; mean of 5 seeds", pd.DataFrame(rows, steps).T)


def ten_classes():
    rows = {}
    for seed in range(3):
        crowd = cs.simulate.crowd(
            330, 10, 10, gold=30, kind="yes-no", labelers_per_item=10, questions=10, seed=seed
        )
        table = curves(crowd, 30, [seed], batch=150)
        goal = table["random"].iloc[-1]
        needed = {policy: table.index[table[policy] >= goal].min() for policy in POLICIES}
        rows[seed] = {"accuracy": goal, **needed, "ratio": needed["planner"] / needed["random"]}
    show("10 simulated classes: questions per item for the same accuracy", pd.DataFrame(rows).T)


def round_time():
    data, rows = cs.datasets.catalina(), {}
    on_gold = data.votes["item"].isin(data.gold.index)
    recorded, keys = data.votes[~on_gold], ["item", "labeler", "question"]
    for model in (cs.CrowdModel(), cs.YesNoModel()):
        planner = cs.Planner(model, data.votes[on_gold], data.gold, items=data.truth.index)
        batch, seconds = planner.next(40, candidates=recorded), []
        for _ in range(40):
            answers = batch[keys].merge(recorded)
            recording = timed(lambda p=planner, a=answers: p.record(a))[1]
            batch, choosing = timed(lambda p=planner: p.next(40, candidates=recorded))
            seconds.append(recording + choosing)
        timing = model.fit(data.votes, data.gold, seed=1, progress=False).timing
        nuts, one = timing.inference + timing.postprocess, np.median(seconds)
        rows[type(model).__name__] = {"round": one, "NUTS": nuts, "NUTS / round": nuts / one}
    show("Seconds for record, then next, on Catalina", pd.DataFrame(rows).T)


def large():
    crowd, rows = cs.simulate.crowd(100_000, 1_000, 5, kind="yes-no", seed=2), {}
    for model in (cs.CrowdModel(), cs.YesNoModel()):
        cold = timed(lambda m=model: m.fit(crowd.votes, method="cavi"))[1]
        planner = cs.Planner(model, crowd.votes)
        one = timed(lambda p=planner: p.next(1, labeler=7), 5)[1]
        many = timed(lambda p=planner: p.next(40), 3)[1]
        rows[type(model).__name__] = {"cold fit": cold, "1 for a labeler": one, "40 for all": many}
    show("Seconds with 100,000 items and 1,000 labelers", pd.DataFrame(rows).T)


if __name__ == "__main__":
    for table in (round_time, large, real_votes, ten_classes):
        table()
