"""Sections 7.1, 7.2 and 11.1, on simulated votes. Each experiment gives a table and a figure."""

import pandas as pd
from drawing import bars, lines, panels

import crowdstan as cs


def convergence(quick):
    """7.1 and 11.1: R-hat with ten chains, and accuracy by the length of the run."""
    crowd = cs.simulate.paper_crowd(seed=1)
    rows = {}
    for length in (100, 200) if quick else (50, 100, 300, 1000, 3000):
        options = {"chains": 10, "warmup": length // 2, "draws": length // 2, "seed": 1}
        fit = cs.YesNoModel().fit(crowd.votes, crowd.gold, **options)
        rhat = fit.diagnostics.rhat.groupby(lambda name: name.partition("[")[0]).max()
        rows[length] = {
            "accuracy": fit.evaluate(crowd.truth).accuracy,
            **rhat,
            "items": fit.diagnostics.item_rhat.max(),
        }
    table = pd.DataFrame(rows).T.rename_axis("iterations")
    figure, (left, right) = panels(2)
    scale = {"xlabel": "iterations per chain", "xscale": "log"}
    lines(left, table.drop(columns="accuracy"), ylabel="largest R-hat", **scale)
    lines(right, table[["accuracy"]], ylim=(0.9, 1.005), **scale)
    return table, figure


def expertise(quick):
    """7.2: the model against each labeler, their average and their majority.

    As in the paper, a labeler is right where it says "yes" to the item's true class, so
    these baselines are told which question matters.
    """
    rows = []
    for seed in range(1 if quick else 5):
        crowd = cs.simulate.paper_crowd(labelers=7, questions=4, seed=seed)
        votes = crowd.votes
        on_truth = votes[votes["question"] == votes["item"].map(crowd.truth)]
        each = on_truth.groupby("labeler")["answer"].mean().sort_values(ascending=False)
        asked = votes.sample(frac=2.5 / 4, random_state=seed)  # The mean of Random(1, 4).
        fit = cs.YesNoModel().fit(asked, crowd.gold, seed=seed, chains=2)
        rows.append(
            {
                "yes/no model": fit.evaluate(crowd.truth).accuracy,
                "majority": (on_truth.groupby("item")["answer"].mean() > 0.5).mean(),
                "average labeler": each.mean(),
                **{f"labeler ranked {rank}": score for rank, score in enumerate(each, 1)},
            }
        )
    scores = pd.DataFrame(rows).mean()
    figure, (axes,) = panels(1)
    bars(axes, scores, "yes/no model")
    return scores.to_frame("accuracy"), figure
