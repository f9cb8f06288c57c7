"""Sections 7.7 to 7.11, on the votes of the paper's volunteers."""

from functools import cache

import numpy as np
import pandas as pd
from drawing import bars, lines, panels

import crowdstan as cs

SETS = {"Catalina": cs.datasets.catalina(), "Animals": cs.datasets.animals()}
PAPER_MODELS = {"yes-no": cs.YesNoModel(), "full": cs.DawidSkeneModel()}


def sampling(quick):
    return {"seed": 1} | ({"chains": 2, "warmup": 100, "draws": 100} if quick else {})


def methods(quick):
    """7.7: NUTS against the variational methods."""
    tables = {
        name: cs.compare_methods(cs.YesNoModel(), d.votes, d.gold, truth=d.truth, **sampling(quick))
        for name, d in SETS.items()
    }
    shown = ["seconds", "accuracy", "log_loss", "agreement", "mean_error", "sd_ratio"]
    return pd.concat(tables)[shown], cs.plots.methods(tables["Catalina"])


def each_labeler(quick):
    """7.8: the crowd against a model of each labeler alone, by CAVI."""
    figure, all_axes = panels(2, 3.6)
    rows = {}
    for axes, (name, data) in zip(all_axes, SETS.items(), strict=True):
        groups = {f"labeler {who}": votes for who, votes in data.votes.groupby("labeler")}
        scores = pd.Series(
            {
                who: cs.YesNoModel()
                .fit(votes, data.gold, method="cavi")
                .evaluate(data.truth)
                .accuracy
                for who, votes in ({"crowd": data.votes} | groups).items()
            }
        )
        bars(axes, scores.sort_values(ascending=False), "crowd", title=name)
        rows[name] = {"crowd": scores.pop("crowd"), "best": scores.max(), "worst": scores.min()}
    return pd.DataFrame(rows).T, figure


def eighty_items(quick):
    """7.9: yes/no against full questions, on the 80 items that were asked both ways."""
    figure, all_axes = panels(2, 1.8)
    rows = {}
    for axes, (name, data) in zip(all_axes, SETS.items(), strict=True):
        both = data.truth[data.truth.index.isin(data.full_votes["item"])]
        rows[name] = {
            kind: PAPER_MODELS[kind]
            .fit(votes, data.gold, **sampling(quick))
            .evaluate(both)
            .accuracy
            for kind, votes in (("yes-no", data.votes), ("full", data.full_votes))
        }
        bars(axes, pd.Series(rows[name]), "yes-no", title=name)
    return pd.DataFrame(rows).T, figure


@cache
def learning_curves(name, quick):
    """Accuracy by questions per item, for each kind."""
    data, sizes = SETS[name], {"steps": 4, "repeats": 1} if quick else {"steps": 25, "repeats": 30}
    table = cs.compare_costs(
        data.votes,
        data.full_votes,
        data.gold,
        truth=data.truth,
        models=PAPER_MODELS,
        seed=1,
        **sizes,
    )
    return {
        k: rows.set_index("questions_per_item")["accuracy"] for k, rows in table.groupby("strategy")
    }


def equivalent_questions(quick):
    """7.10: yes/no's lead in accuracy, where one full question counts as 1 to 4 yes/no ones."""
    figure, all_axes = panels(2)
    tables = {}
    for axes, name in zip(all_axes, SETS, strict=True):
        curves, lead = learning_curves(name, quick), {}
        at = np.array([0.5, 1, 2, 3, 4, 5])
        for rate in (1, 2, 3, 4):
            yes_no = np.interp(at * rate, curves["yes-no"].index, curves["yes-no"])
            lead[f"1 full = {rate} yes/no"] = yes_no - np.interp(
                at, curves["full"].index, curves["full"]
            )
        tables[name] = pd.DataFrame(lead, pd.Index(at, name="full questions"))
        axes.axhline(0, color="grey", lw=0.8)
        lines(
            axes, tables[name], title=name, xlabel="full questions per item", ylabel="yes/no's lead"
        )
    return pd.concat(tables), figure


def cognitive_cost(quick):
    """7.11: effort to come within 2 points of the final accuracy, from recorded answer times.

    Effort is median seconds, times a weight for how taxing a second of a yes/no question is
    beside a second of a full one.
    """
    figure, all_axes = panels(2)
    rows = {}
    for axes, (name, data) in zip(all_axes, SETS.items(), strict=True):
        curves = learning_curves(name, quick)
        goal = min(curve.iloc[-1] for curve in curves.values()) - 0.02
        seconds = {
            "yes-no": data.votes["seconds"].median(),
            "full": data.full_votes["seconds"].median(),
        }
        effort = {k: seconds[k] * curve.index[curve >= goal].min() for k, curve in curves.items()}
        weights = np.linspace(0.1, 1, 10)
        totals = pd.DataFrame(
            {"yes/no": effort["yes-no"] * weights, "full": effort["full"]}, weights
        )
        lines(
            axes, totals, title=name, xlabel="weight of a yes/no second", ylabel="effort per item"
        )
        rows[name] = {
            "goal": goal,
            **{f"{kind}, seconds per item": value for kind, value in effort.items()},
            "break-even weight": effort["full"] / effort["yes-no"],
        }
    return pd.DataFrame(rows).T, figure
