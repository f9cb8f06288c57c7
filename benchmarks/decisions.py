"""Triage and class shares on real sets, over many draws of 200 random gold items."""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from common import public_sets, show, timed

import crowdstan as cs

DRAWS = int(sys.argv[1]) if sys.argv[1:] else 100
GOLD = 200


def covered(table, shares):
    true = shares.reindex(table.index, fill_value=0)
    return ((table["low"] <= true + 1e-12) & (true - 1e-12 <= table["high"])).mean()


def measure(named):
    """Items without a truth are left out, so that gold is a random sample of the fit's items."""
    (name, data), rows = named, []
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    votes = cs.read_votes(data.votes[data.votes["item"].isin(data.truth.index)])
    truth = data.truth[votes.items]
    for seed in range(DRAWS):
        gold = truth.sample(GOLD, random_state=seed)
        fit = cs.CrowdModel().fit(votes, audit=gold, method="cavi", seed=seed)
        accepted, table = fit.triage(0.9, 0.9).accepted["label"], fit.prevalence()
        alone = gold.value_counts(normalize=True).reindex(table.index, fill_value=0)
        row = {
            "accepted": len(accepted) / (len(truth) - GOLD),
            "missed": (accepted == truth[accepted.index]).mean() < 0.9,
            "covered": covered(table, truth.value_counts(normalize=True)),
            "width": (table["high"] - table["low"]).sum()
            / (2 * 1.645 * np.sqrt(alone * (1 - alone) / GOLD)).sum(),
        }
        if name == "framing":
            group = truth.index.to_series().str.extract("__([a-z]+)")[0]
            shares = truth.groupby(group).value_counts(normalize=True)
            row["covered by group"] = covered(fit.prevalence(by=group), shares)
        rows.append(row)
    return name, pd.DataFrame(rows).mean()


if __name__ == "__main__":
    sets = [
        (name, data)
        for name, data in public_sets().items()
        if len(data.truth) > 340 and name in (sys.argv[2:] or [name])
    ]
    with ProcessPoolExecutor(2) as pool:
        table = pd.DataFrame(dict(pool.map(measure, sets))).T
    table.loc["mean"] = table.mean()
    show("Triage at 90% and 90%; 90% intervals, with their width over that of gold alone", table)
    votes = cs.read_votes(cs.simulate.crowd(200_000, 2_000, 5, seed=2).votes)
    runs = {"agreement": cs.agreement, "fit": lambda v: cs.CrowdModel().fit(v, method="cavi")}
    show(
        "Seconds on a million votes", {n: [timed(lambda r=r: r(votes))[1]] for n, r in runs.items()}
    )
