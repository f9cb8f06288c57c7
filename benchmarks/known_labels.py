"""What right labels gain, as gold that was chosen in six ways and as random audits, by CAVI.

Each fit is scored on the items that it wasn't given, beside a fit without any known label.
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
from common import show
from corpus import corpus, studies

import crowdstan as cs

LEAST_TRUTHS = 290
GOLD = 60
AUDITS = {12: 10, 30: 10, 200: 3}  # Each size, with its number of draws.


def six_ways(labels, truth, seed):
    shuffled = truth.sample(frac=1, random_state=seed)
    labels = labels.loc[shuffled.index]
    by_confidence = shuffled[labels["confidence"].sort_values(kind="stable").index]
    mistakes = shuffled[labels["label"] != shuffled]
    half = shuffled[: GOLD // 2]
    turn = shuffled.groupby(shuffled).cumcount()
    return {
        "a random sample": shuffled[:GOLD],
        "equal numbers of each class": shuffled[turn.sort_values(kind="stable").index[:GOLD]],
        "easy items": by_confidence[-GOLD:],
        "the least confident items": by_confidence[:GOLD],
        "corrections": mistakes[:GOLD],
        "half random, half corrections": pd.concat(
            [half, mistakes.drop(half.index, errors="ignore")[: GOLD // 2]]
        ),
    }


def scored(fit, blind, truth, known):
    rest = truth.drop(known.index)
    after = fit.evaluate(rest)
    return {
        "accuracy": after.accuracy,
        "log loss": after.log_loss,
        "gain": after.accuracy - blind.evaluate(rest).accuracy,
        "checked": float(fit.prevalence().attrs["checked"]),
    }


def of_one_set(name):
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    data = sets()[name]
    votes = cs.read_votes(data.votes)
    truth = data.truth[data.truth.index.isin(votes.items)]
    blind = cs.CrowdModel().fit(votes, method="cavi")
    rows = []
    for seed in range(3):
        for way, gold in six_ways(blind.labels, truth, seed).items():
            fit = cs.CrowdModel().fit(votes, gold, method="cavi")
            rows.append({"given": way} | scored(fit, blind, truth, gold))
        gold = six_ways(blind.labels, truth, seed)["equal numbers of each class"]
        fit = cs.CrowdModel(gold_by_class=True).fit(votes, gold, method="cavi")
        rows.append({"given": "declared by class"} | scored(fit, blind, truth, gold))
    for size, draws in AUDITS.items():
        for seed in range(draws):
            audit = truth.sample(size, random_state=seed)
            fit = cs.CrowdModel().fit(votes, audit=audit, method="cavi")
            rows.append({"given": f"an audit of {size}"} | scored(fit, blind, truth, audit))
    return pd.DataFrame(rows).assign(set=name)


def sets():
    every = corpus() | studies()
    return {name: data for name, data in every.items() if len(data.truth) > LEAST_TRUTHS}


def main():
    with ProcessPoolExecutor(2) as pool:
        table = pd.concat(pool.map(of_one_set, sets()), ignore_index=True)
    if sys.argv[1:]:
        table.to_csv(sys.argv[1], index=False)
    table["loses 3 points"] = (table["gain"] < -0.03) * 1.0
    by_set = table.groupby(["given", "set"], sort=False).mean().groupby("given", sort=False)
    worst = {
        "worst set": by_set["gain"].min(),
        "worst draw": table.groupby("given")["gain"].min(),
    }
    show(f"{len(sets())} real sets", by_set.mean().assign(**worst))


if __name__ == "__main__":
    main()
