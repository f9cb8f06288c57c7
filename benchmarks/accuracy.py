"""Accuracy, log loss and coverage, beside majority vote and crowd-kit. All defaults."""

import numpy as np
import pandas as pd
from common import accuracy, crowd_kit, show, timed

import crowdstan as cs

PAPER_SETS = {"Catalina": cs.datasets.catalina(), "Animals": cs.datasets.animals()}


def paper_sets():
    rows = {}
    for name, data in PAPER_SETS.items():
        for model, votes, methods in (
            (cs.YesNoModel(), data.votes, ("nuts", "advi", "cavi", "bbvi")),
            (cs.CrowdModel(), data.votes, ("nuts", "advi", "cavi")),
            (cs.DawidSkeneModel(), data.full_votes, ("nuts",)),
        ):
            for method in methods:

                def run(model=model, votes=votes, data=data, method=method):
                    return model.fit(votes, data.gold, method=method, seed=1, progress=False)

                fit, seconds = timed(run, 5 if method == "cavi" else 1)
                score = fit.evaluate(data.truth)
                rows[name, type(model).__name__, method] = {
                    "accuracy": score.accuracy,
                    "log loss": score.log_loss,
                    "wrong above 99%": score.confident_errors,
                    "seconds": seconds - fit.timing.compile,
                    "R-hat": fit.diagnostics.max_rhat,
                    "divergences": fit.diagnostics.divergences,
                }
        majority = accuracy(cs.majority_vote(data.votes)["label"], data.truth)
        rows[name, "majority_vote", ""] = {"accuracy": majority}
    show("The paper's votes", pd.DataFrame(rows).T.astype(float), 4)


def advi_seeds():
    rows = {
        name: [
            cs.YesNoModel().fit(d.votes, d.gold, method="advi", seed=s).evaluate(d.truth).accuracy
            for s in range(10)
        ]
        for name, d in PAPER_SETS.items()
    }
    show("ADVI's accuracy over ten seeds", pd.DataFrame(rows).agg(["min", "max"]), 4)


def few_votes():
    rows = []
    for name, data in PAPER_SETS.items():
        for seed in range(10):
            votes = data.votes.sample(frac=0.1, random_state=seed)
            truth = data.truth[data.truth.index.isin(votes["item"])]
            row = {"set": name, "majority": accuracy(cs.majority_vote(votes)["label"], truth)}
            for model in (cs.YesNoModel(), cs.CrowdModel()):
                fit = model.fit(votes, data.gold, method="cavi")
                row[type(model).__name__] = fit.evaluate(truth).accuracy
            rows.append(row)
    show(
        "A tenth of the votes, by CAVI; mean of 10 seeds", pd.DataFrame(rows).groupby("set").mean()
    )


def public_sets():
    peer, rows = crowd_kit(), {}
    for name in cs.datasets.TRUTH_INFERENCE:
        data = cs.datasets.truth_inference(name)
        gold = data.truth.iloc[::10]
        rest = data.truth.drop(gold.index)
        theirs = peer(data.votes, gold).stack().loc[list(rest.items())].clip(1e-15)

        def ours(model, gold=None, data=data, truth=data.truth):
            return model.fit(data.votes, gold, method="cavi").evaluate(truth)

        rows[name] = {
            "majority": accuracy(cs.majority_vote(data.votes)["label"], data.truth),
            "crowd-kit": accuracy(peer(data.votes).idxmax(axis=1), data.truth),
            "DawidSkeneModel": ours(cs.DawidSkeneModel()).accuracy,
            "CrowdModel": ours(cs.CrowdModel()).accuracy,
            "loss: crowd-kit": -np.log(theirs).mean(),
            "loss: no gold": ours(cs.CrowdModel(), truth=rest).log_loss,
            "loss: CrowdModel": ours(cs.CrowdModel(), gold).log_loss,
        }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    show("Accuracy without gold, and log loss with every tenth truth as gold", table, 4)


def gold_needed():
    rows = []
    for name in cs.datasets.TRUTH_INFERENCE:
        data = cs.datasets.truth_inference(name)
        truth = data.truth.sample(frac=1, random_state=0)
        rest, row = truth.iloc[len(truth) // 2 :], {}
        for per_class in (0, 2, 5, 10, 25):
            gold = truth.iloc[: min(per_class * truth.nunique(), len(truth) // 2)]
            fit = cs.CrowdModel().fit(data.votes, gold, method="cavi")
            row[per_class] = fit.evaluate(rest).log_loss
        rows.append(row)
    show("Mean log loss by gold items per class", pd.DataFrame(rows).mean().to_frame("loss").T)


def coverage():
    rows = []
    for seed in range(25):
        crowd = cs.simulate.crowd(300, 8, 3, gold=60, kind="both", look_alikes=True, seed=seed)
        fits = {
            method: cs.CrowdModel().fit(crowd.votes, crowd.gold, method=method, seed=seed)
            for method in ("nuts", "cavi")
        }
        for method, fit in fits.items():
            agreement = (fit.labels["label"] == fits["nuts"].labels["label"]).mean()
            row = {"method": method, "labels as NUTS": agreement}
            for name, true in crowd.parameters.items():
                low, high = fit.posterior[name].quantile([0.05, 0.95], ["chain", "draw"]).to_numpy()
                row[name] = ((low <= true) & (true <= high)).mean()
            rows.append(row)
    table = pd.DataFrame(rows).groupby("method").mean()
    show("Coverage of 90% intervals on simulated crowds; 25 seeds", table)


if __name__ == "__main__":
    for table in (paper_sets, advi_seeds, few_votes, public_sets, gold_needed, coverage):
        table()
