"""Accuracy, log loss and coverage, beside majority vote and crowd-kit. All defaults."""

import sys
import warnings

import numpy as np
import pandas as pd
from common import accuracy, crowd_kit, majority_accuracy, public_sets, show, timed
from sklearn.linear_model import LogisticRegression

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
                    return model.fit(votes, audit=data.gold, method=method, seed=1, progress=False)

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
            cs.YesNoModel()
            .fit(d.votes, audit=d.gold, method="advi", seed=s)
            .evaluate(d.truth)
            .accuracy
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
                fit = model.fit(votes, audit=data.gold, method="cavi")
                row[type(model).__name__] = fit.evaluate(truth).accuracy
            rows.append(row)
    show(
        "A tenth of the votes, by CAVI; mean of 10 seeds", pd.DataFrame(rows).groupby("set").mean()
    )


def scored(probabilities, truth):
    chances = probabilities.stack().reindex(list(truth.items()), fill_value=0).clip(1e-15)
    return accuracy(probabilities.idxmax(axis=1), truth), -np.log(chances).mean()


def with_means(rows):
    table = pd.DataFrame(rows).T
    groups = {"crowds": cs.datasets.TRUTH_INFERENCE, "judges": cs.datasets.JUDGES, "all": rows}
    means = {f"mean of {n}": table[table.index.isin(g)].mean() for n, g in groups.items()}
    return pd.concat([table, pd.DataFrame(means).T])


def without_gold():
    peer, rows = crowd_kit(), {}
    for name, data in public_sets().items():
        fit = cs.CrowdModel().fit(data.votes, method="cavi")
        plain = cs.CrowdModel(robust=False).fit(data.votes, method="cavi")
        row = {"majority": majority_accuracy(data.votes, data.truth)}
        found = peer(data.votes), plain.probabilities, fit.probabilities
        for who, probabilities in zip(("crowd-kit", "plain", "CrowdModel"), found, strict=True):
            row[who], row[f"{who} loss"] = scored(probabilities, data.truth)
        expected = 1 - fit.labels["confidence"][data.truth.index].mean()
        rows[name] = row | {"expected / real errors": expected / (1 - row["CrowdModel"])}
    show("Accuracy and log loss without gold", with_means(rows))


def logistic_regression(votes, gold):
    answers = pd.crosstab(votes["item"], [votes["labeler"], votes["label"]])
    model = LogisticRegression(max_iter=1000).fit(answers.loc[gold.index].to_numpy(), gold)
    return pd.DataFrame(model.predict_proba(answers.to_numpy()), answers.index, model.classes_)


def with_gold():
    peer, rows = crowd_kit(), {}
    for name, data in public_sets().items():
        if len(data.truth) <= 340:
            continue
        draws = []
        for seed in range(3):
            gold, row = data.truth.sample(200, random_state=seed), {}
            for who, probabilities in {
                "crowd-kit": peer(data.votes, gold),
                "regression": logistic_regression(data.votes, gold),
                "CrowdModel": cs.CrowdModel()
                .fit(data.votes, audit=gold, method="cavi")
                .probabilities,
            }.items():
                row[who], row[f"{who} loss"] = scored(probabilities, data.truth.drop(gold.index))
            draws.append(row)
        rows[name] = pd.DataFrame(draws).mean()
    show("With 200 random gold items; mean of 3 draws", with_means(rows))


def gold_needed():
    rows = []
    for name in cs.datasets.TRUTH_INFERENCE:
        data = cs.datasets.truth_inference(name)
        truth = data.truth.sample(frac=1, random_state=0)
        rest, row = truth.iloc[len(truth) // 2 :], {}
        for per_class in (0, 2, 5, 10, 25):
            gold = truth.iloc[: min(per_class * truth.nunique(), len(truth) // 2)]
            fit = cs.CrowdModel().fit(data.votes, audit=gold, method="cavi")
            row[per_class] = fit.evaluate(rest).log_loss
        rows.append(row)
    show("Mean log loss by gold items per class", pd.DataFrame(rows).mean().to_frame("loss").T)


def coverage():
    rows = []
    for seed in range(25):
        crowd = cs.simulate.crowd(300, 8, 3, gold=60, kind="both", look_alikes=True, seed=seed)
        fits = {
            method: cs.CrowdModel(robust=False).fit(
                crowd.votes, audit=crowd.gold, method=method, seed=seed
            )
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


def labeler_coverage():
    rows = []
    for seed in range(120):
        sizes = {"gold": 40 * (seed % 3 == 0), "labelers_per_item": 3 + seed % 5}
        crowd = cs.simulate.crowd(300, 12, 2 + seed % 4, **sizes, seed=seed)
        true = np.einsum("jkk,k->j", crowd.parameters["confusion"], crowd.parameters["pi"])
        found = cs.CrowdModel().fit(crowd.votes, audit=crowd.gold, method="cavi").labelers
        covered = (found["accuracy_low"] <= true) & (true <= found["accuracy_high"])
        rows.append({"gold": sizes["gold"], "covered": covered.mean()})
    show("Coverage of labelers' accuracy by CAVI", pd.DataFrame(rows).groupby("gold").mean())


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CheckWarning)
    tables = paper_sets, advi_seeds, few_votes, without_gold, with_gold, gold_needed
    for table in (*tables, coverage, labeler_coverage):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
