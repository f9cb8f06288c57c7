"""Gold that is stratified or partly wrong, and votes that keep arriving."""

import sys
import warnings

import numpy as np
import pandas as pd
from common import public_sets, show

import crowdstan as cs


def two_sites(seed, sizes=(2700, 300), fooled=(0.12, 0.0)):
    """Items of the large site fool everybody more often, which their votes don't show."""
    rng = np.random.default_rng(seed)
    site = pd.Series(np.repeat(["large", "small"], sizes))
    truth = pd.Series((rng.random(len(site)) < np.repeat([0.4, 0.5], sizes)).astype(int))
    seen = truth.mask((truth == 1) & (rng.random(len(site)) < 2.5 * np.repeat(fooled, sizes)), 0)
    slips = rng.random((len(site), 5)) < 0.12
    votes = pd.DataFrame(seen.to_numpy()[:, None] ^ slips)
    return cs.read_votes(votes, format="wide"), truth, site


def stratified(runs=200):
    rows = []
    for fooled in ((0.1, 0.0), (0.02, 0.2)):
        votes, truth, site = two_sites(0, fooled=fooled)
        blind = cs.CrowdModel().fit(votes, method="cavi")
        for seed in range(runs):
            sheet = blind.audit(200, seed, by=site)
            sheet["label"] = truth
            fit = cs.CrowdModel().fit(votes, audit=sheet, method="cavi")
            split, shares = fit.triage(0.9), fit.prevalence().loc[1]
            right = split.accepted["label"] == truth[split.accepted.index]
            wrong = 1 - fit.evaluate(truth).accuracy
            rows.append(
                {
                    "worse site": "large" if fooled[0] > fooled[1] else "small",
                    "checked": split.checked,
                    "accepted": len(right) / (len(truth) - 200),
                    "missed": right.mean() < 0.9,
                    "share covered": shares["low"] <= truth.mean() <= shares["high"],
                    "range holds": fit.verdict.error_low <= wrong <= fit.verdict.error_high,
                }
            )
    table = pd.DataFrame(rows).groupby("worse site").mean()
    show(f"100 audited items at each of two sites; {runs} audits", table)


def flipped(gold, count, rng):
    classes = gold.unique()
    wrong = [rng.choice(classes[classes != label]) for label in gold[:count]]
    return pd.concat([pd.Series(wrong, gold.index[:count]), gold[count:]])


def suspects(draws=20):
    rows = []
    for name in cs.datasets.TRUTH_INFERENCE:
        data = cs.datasets.truth_inference(name)
        votes = cs.read_votes(data.votes[data.votes["item"].isin(data.truth.index)])
        for flips in (0, 20) if name in ("rte", "dog") else (0,):
            for seed in range(draws):
                gold = data.truth.sample(min(200, len(data.truth) // 2), random_state=seed)
                gold = flipped(gold, flips, np.random.default_rng(seed))
                fit = cs.CrowdModel().fit(votes, audit=gold, method="cavi")
                found = fit.suspect_gold.index[:20].isin(gold.index[:flips]).sum()
                rows.append((flips, name, found, not fit.checks["passed"]["suspect_gold"]))
    table = pd.DataFrame(rows, columns=["flipped", "set", "in the first 20", "the check failed"])
    show(f"Suspects among 200 gold labels; {draws} draws", table.groupby(["flipped", "set"]).mean())


def warns(fit, votes):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit.predict(votes)
    return any(warning.category is cs.CheckWarning for warning in caught)


def batches(runs=20):
    rows = []
    for name, data in public_sets().items():
        for seed in range(runs if name == "dog" else 3):
            rng = np.random.default_rng(seed)
            items = data.votes["item"].unique()
            week = data.votes["item"].map(pd.Series(rng.integers(8, size=len(items)), items))
            fit = cs.CrowdModel().fit(data.votes[week >= 4], method="cavi")
            for batch in (data.votes[week == number] for number in range(4)):
                batch = batch[batch["label"].isin(fit.votes.classes)]
                noise = batch.assign(label=rng.permutation(batch["label"]))
                rows.append((name, warns(fit, batch), warns(fit, noise)))
    table = pd.DataFrame(rows, columns=["set", "clean", "noise"]).groupby("set", sort=False).mean()
    show("Batches of an eighth of the items that warn, after a fit to half", table)


def periods(runs=100):
    """The items of dog fall in four random weeks. In one, the busiest worker answers at random."""
    data = cs.datasets.truth_inference("dog")
    busiest = data.votes["labeler"].value_counts().index[0]
    rows = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        week = rng.integers(4, size=data.votes["item"].max() + 1)[data.votes["item"]]
        votes = data.votes.assign(time=pd.Timestamp("2026-03-02") + pd.to_timedelta(week, "W"))
        clean = cs.CrowdModel().fit(votes, method="cavi").monitor()
        lapse = (votes["labeler"] == busiest) & (week == 2)
        votes.loc[lapse, "label"] = rng.choice(votes["label"].unique(), lapse.sum())
        marks = cs.CrowdModel().fit(votes, method="cavi").monitor()["changed"]
        found = marks[busiest].iloc[2]
        rows.append((clean["changed"].any(), found, marks.sum() > found))
    table = pd.DataFrame(rows, columns=["a clean run marks", "the lapse is marked", "more is"])
    show(f"Labelers by week on dog; {runs} runs", table.mean())


def fresh_votes():
    """A fifth of the votes is held out. Counts get the smoothing that is best in hindsight."""
    rows = {}
    for name, data in public_sets().items():
        held = data.votes.sample(frac=0.2, random_state=0)
        fit = cs.CrowdModel().fit(kept := data.votes.drop(held.index), method="cavi")
        held = held[held["item"].isin(kept["item"]) & held["label"].isin(kept["label"])]
        counts = pd.crosstab(kept["item"], kept["label"])

        def loss(table, held=held):
            shares = table.div(table.sum(axis=1), axis=0).stack()
            return -np.log(shares[list(zip(held["item"], held["label"], strict=True))]).mean()

        smoothed = min(loss(counts + votes / counts.shape[1]) for votes in (0.25, 0.5, 1, 2, 4))
        rows[name] = {"counts": smoothed, "expected_votes": loss(fit.expected_votes)}
    table = pd.DataFrame(rows).T
    table["wins"] = (table["expected_votes"] < table["counts"]) * 1.0
    show("Log loss on held-out votes", pd.concat([table, table.mean().to_frame("mean").T]))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    for table in (stratified, suspects, batches, periods, fresh_votes):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
