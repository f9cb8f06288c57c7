"""Whether the default means what it says: the verdict's range, true models, and smoothness."""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from common import public_sets, show

import crowdstan as cs

DRAWS = 10


def in_parallel(function, cases):
    with ProcessPoolExecutor(2) as pool:
        return pd.DataFrame(pool.map(function, cases))


def _range(case):
    name, data, size, seed = case
    # Gold must be a random sample of the fit's items, so those without a truth are left out.
    votes = data.votes[data.votes["item"].isin(data.truth.index)] if size else data.votes
    truth = data.truth[data.truth.index.isin(votes["item"])]
    fit = cs.CrowdModel().fit(votes, audit=truth.sample(size, random_state=seed), method="cavi")
    verdict, wrong = fit.verdict, 1 - fit.evaluate(truth).accuracy
    return {
        "set": name,
        "gold": size,
        "wrong": wrong,
        "low": verdict.error_low,
        "high": verdict.error_high,
        "holds": verdict.error_low <= wrong <= verdict.error_high,
        "width": verdict.error_high - verdict.error_low,
        **{level: verdict.level == level for level in ("good", "doubtful", "poor")},
    }


def verdict():
    cases = [
        (name, data, size, seed)
        for name, data in public_sets().items()
        for size in (0, 20, 50, 200)
        for seed in range(DRAWS if size else 1)
        if len(data.truth) > 1.7 * size
    ]
    table = in_parallel(_range, cases).set_index(["gold", "set"])
    show("The verdict's range without gold", table.loc[0])
    show(f"By gold items; {DRAWS} draws on each set", table.groupby("gold").mean())


def _true_model(seed):
    crowd = cs.simulate.crowd(seed=seed)
    fit = cs.CrowdModel().fit(crowd.votes, method="cavi")
    plain = cs.CrowdModel(robust=False).fit(crowd.votes, method="cavi")
    sampled = cs.CrowdModel().fit(crowd.votes, method="gibbs", seed=seed, warmup=250, draws=250)
    low, high = sampled.posterior["pi"].quantile([0.05, 0.95], ["chain", "draw"]).to_numpy()
    true = crowd.parameters["pi"]
    return {
        "default": fit.evaluate(crowd.truth).accuracy,
        "plain": plain.evaluate(crowd.truth).accuracy,
        "a check failed": not fit.checks["passed"].all(),
        "pi covered": np.mean((low <= true) & (true <= high)),
    }


def true_models():
    show("100 crowds from simulate.crowd", in_parallel(_true_model, range(100)).mean().to_frame().T)


def _arrivals(robust):
    votes = cs.datasets.truth_inference("web").votes.sample(frac=1, random_state=0)
    model, changes, before = cs.CrowdModel(robust=robust), [], None
    for count in range(len(votes) // 2, len(votes), 40):
        labels = model.fit(votes[:count], method="cavi").labels["label"]
        if before is not None:
            changes.append((labels[before.index] != before).sum())
        before = labels
    return {"robust": robust, "worst step": max(changes), "mean step": np.mean(changes)}


def smoothness():
    show("Labels changed by each 40 of web's later votes", in_parallel(_arrivals, (True, False)))


def repeats():
    data = cs.datasets.llmbar_verdicts()
    rows = {}
    for size in (0, 100):
        golds = [data.truth.sample(size, random_state=seed) for seed in range(DRAWS if size else 1)]
        fits = [cs.CrowdModel().fit(data.votes, audit=gold, method="cavi") for gold in golds]
        rows[size] = [np.mean([fit.evaluate(data.truth).accuracy for fit in fits])]
    show("Accuracy on llmbar_verdicts, by gold items", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    for table in (repeats, smoothness, verdict, true_models):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
