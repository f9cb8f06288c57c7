"""Accuracy against cost on the six sets of judges, with cheap judges, dear judges and a person."""

import itertools
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import show

import crowdstan as cs

GOLD = 100
MOST_ITEMS = 1000
DEAR = 15
PERSON = 200
COSTS = (2, 3, 5, 8)  # Per item.
SEEDS = range(3)
PLOT = Path(__file__).parents[1] / "docs" / "images" / "prices.png"


def priced(name):
    """The judges that are built on the largest models are dear. Of llmjudge's 33 runs, which don't
    say what they are built on, every fourth takes part, and the two most accurate are dear."""
    data = cs.datasets.judges(name)
    truth = data.truth.sample(min(len(data.truth), MOST_ITEMS), random_state=0).sort_index()
    votes = data.votes[data.votes["item"].isin(truth.index)]
    judges = sorted(set(votes["labeler"]))
    dear = [j for j in judges if j in ("gpt-4o", "gemini_pro") or j.startswith("o1")]
    if name == "llmjudge":
        judges = judges[::4]
        votes = votes[votes["labeler"].isin(judges)]
        right = votes["label"] == data.truth[votes["item"]].to_numpy()
        dear = right.groupby(votes["labeler"]).mean().nlargest(2).index
    return votes, truth, {j: DEAR if j in dear else 1 for j in judges}


def replayed(votes, gold, truth, most, prices=None, **options):
    batch = len(truth) // 8
    how = {"truth": truth, "batch": batch, "budget": most * len(truth), "prices": prices}
    return cs.replay(cs.CrowdModel(), votes, audit=gold, **how, **options)


def without_prices(votes, gold, truth, prices):
    """The planner takes all judges to cost the same, and pays the real prices."""
    bills = [0]

    def policy(planner, n, open_questions):
        if bills[-1] > max(COSTS) * len(truth):
            return open_questions[:0]
        chosen = planner.next(n, candidates=open_questions, max_per_labeler=n)
        bills.append(bills[-1] + chosen["labeler"].map(prices).sum())
        return chosen

    curve = replayed(votes, gold, truth, len(prices), policy=policy)
    return curve.assign(cost_per_item=np.array(bills[: len(curve)]) / len(truth))


def disagreement_rule(votes, gold, truth, prices):
    """Two cheap judges, and a dear one where they differ. Gold picks all three."""
    table = votes.pivot(index="item", columns="labeler", values="label")
    cheap, dear = ([j for j in prices if (prices[j] == 1) == wanted] for wanted in (True, False))

    def outcome(judges, known):
        first, second, third = (table.loc[known.index, judge] for judge in judges)
        agree = first == second
        return (first.where(agree, third) == known).mean(), 2 + DEAR * (~agree).mean()

    trios = [(*pair, judge) for pair in itertools.combinations(cheap, 2) for judge in dear]
    best = max(trios, key=lambda trio: np.dot(outcome(trio, gold), [1, -1e-6]))
    return outcome(best, truth)


def at(curve, costs):
    return np.interp(costs, curve["cost_per_item"], curve["accuracy"])


def rivals(name, seed):
    votes, truth, prices = priced(name)
    gold = truth.sample(GOLD, random_state=seed)
    truth = truth.drop(gold.index)
    accuracy, cost = disagreement_rule(votes, gold, truth, prices)
    cheap = votes[votes["labeler"].map(prices) == 1]
    curves = {
        "with prices": replayed(votes, gold, truth, max(*COSTS, cost), prices, seed=seed),
        "without prices": without_prices(votes, gold, truth, prices),
        "cheap judges alone": replayed(cheap, gold, truth, max(COSTS), seed=seed),
    }
    grid = np.arange(1, max(COSTS) + 0.1, 0.5)
    rows = [
        (name, strategy, own, value)
        for strategy, curve in curves.items()
        for own, value in zip(grid, at(curve, grid), strict=True)
    ]
    rule = {"set": name, "cost": cost, "rule": accuracy, "planner": at(curves["with prices"], cost)}
    return pd.DataFrame(rows, columns=["set", "strategy", "cost", "accuracy"]), rule


def with_a_person(seed):
    votes, truth, prices = priced("cebab_aspects")
    gold = truth.sample(GOLD, random_state=seed)
    truth = truth.drop(gold.index)
    how = {"prices": prices | {"person": PERSON}, "expert": "person", "seed": seed}
    curve = replayed(votes, gold, truth, 25, **how)
    return {cost: at(curve, cost) for cost in (10, 15, 20, 25)}


def plot(curves, rules):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5.5), layout="constrained")
    for axes, name in zip(figure.subplots(2, 3).ravel(), rules.index, strict=False):
        own = curves.loc[name].unstack("strategy")
        for strategy, style in zip(own, (":", "-", "--"), strict=True):
            axes.plot(own[strategy], style, label=f"planner, {strategy}")
        axes.plot(*rules.loc[name, ["cost", "rule"]], "kx", label="disagreement rule")
        axes.set(title=name, xlabel="cost per item", ylabel="accuracy")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(PLOT, dpi=90)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    runs = [rivals(name, seed) for name in sys.argv[1:] or cs.datasets.JUDGES for seed in SEEDS]
    every = pd.concat(curve for curve, _ in runs)
    curves = every.groupby(["set", "strategy", "cost"])["accuracy"].mean()
    rules = pd.DataFrame([rule for _, rule in runs]).groupby("set").mean()
    table = curves.unstack("cost")[list(COSTS)]
    show("Accuracy by cost per item", table)
    show("Mean of the sets", table.groupby("strategy").mean())
    show("At the cost of the disagreement rule", pd.concat([rules, rules.agg(["mean"])]))
    show(
        "cebab_aspects with a person", pd.DataFrame(map(with_a_person, SEEDS)).agg(["mean", "min"])
    )
    plot(curves, rules)
