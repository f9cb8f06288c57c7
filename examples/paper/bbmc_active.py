"""The nine-row table of the BBMC slides, on a simulated stand-in for their MTurk data.

The slides don't define their baselines; this is our reading. GOLD and CONS are probit
regressions on the gold labels and on the majority votes, and their -ACT forms add the gold
label of the item that they are least sure of. RAND-, DIS- and MCMC-ACT are BBMC, asking at
random, where the labelers disagree most, and by a short extra chain per candidate answer.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from probit import Probit, log_likelihood
from scipy import stats

import crowdstan as cs

GOLD = 76  # The labeler to predict, after the crowd's 76.
PREFERENCES = np.array(
    [[0, 1.25, -1.25, 0, 0], [0, 0, 0, 1.25, 0], [0, 0, 0, 0, 1.25], [1, 0, 0, 0, 0]]
)
HELD_BY = [0.9, 0.4, 0.3, 0.2]
PER_ROUND = 5
MCMC_CANDIDATES = 8  # Scoring every item with extra chains would take days.


class Study:
    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        features = pd.DataFrame(rng.normal(size=(1523, 4)), columns=["x1", "x2", "x3", "x4"])
        self.truth = features["x1"] > features["x2"]
        self.train, self.test = features.iloc[:523], features.iloc[523:]

        beta = (rng.random((GOLD, 4)) < HELD_BY) @ PREFERENCES
        workload = rng.lognormal(size=GOLD)
        share = workload / workload.sum()
        labeler = np.concatenate([rng.choice(GOLD, 3, replace=False, p=share) for _ in range(523)])
        item = np.repeat(self.train.index, 3)
        margin = beta[labeler, 0] + (beta[labeler, 1:] * self.train.to_numpy()[item]).sum(axis=1)
        label = rng.random(len(item)) < stats.norm.cdf(margin)
        self.crowd = pd.DataFrame({"item": item, "labeler": labeler, "label": label})
        self.known = list(rng.choice(523, 60, replace=False))
        self.open = self.train.index.difference(self.known)

    def gold_votes(self, items):
        return pd.DataFrame({"item": items, "labeler": GOLD, "label": self.truth[items].to_numpy()})

    def score(self, probabilities):
        truth, probabilities = self.truth[self.test.index], np.asarray(probabilities)
        error = np.mean((probabilities[:, 1] > 0.5) != truth)
        return {"log-likelihood": log_likelihood(probabilities, truth), "error": error}


def regression(study, labels, queries):
    labels, open_items = labels.to_dict(), study.open
    for remaining in range(queries, -1, -1):
        model = Probit(study.train.loc[list(labels)], list(labels.values()))
        if remaining:
            item = open_items[np.abs(model.margin(study.train.loc[open_items])).argmin()]
            labels[item], open_items = study.truth[item], open_items.drop(item)
    return study.score(model.predict_proba(study.test))


def gold_weights(fit):
    return fit.posterior["beta"].sel(labeler=GOLD).mean(["chain", "draw"]).to_numpy()


def by_one_step(study, fit, open_items):
    """The items to ask about, and how many were scored."""
    return list(fit.suggest(PER_ROUND, GOLD, labelers=[GOLD])["item"]), len(open_items)


def by_extra_chains(study, fit, open_items):
    items = study.rng.choice(open_items, MCMC_CANDIDATES, replace=False)
    chances, now = fit.predict_proba(study.train.loc[items], GOLD), gold_weights(fit)
    scores = pd.Series(0.0, items)
    for (item, label), chance in chances.stack().items():
        vote = pd.DataFrame({"item": [item], "labeler": GOLD, "label": label})
        after = fit.update(vote, chains=1, warmup=5, draws=20, seed=study.rng.integers(2**31))
        scores[item] += chance * ((gold_weights(after) - now) ** 2).sum()
    return list(scores.nlargest(PER_ROUND).index), len(items)


def ask_in_rounds(study, fit, choose, queries):
    """The items asked about, and the seconds that scoring one candidate took."""
    asked, seconds, scored = [], 0.0, 0
    while len(asked) < queries:
        began = time.perf_counter()
        items, count = choose(study, fit, study.open.difference(asked))
        seconds, scored, asked = (
            seconds + time.perf_counter() - began,
            scored + count,
            asked + items,
        )
        votes = study.gold_votes(items)
        fit = fit.update(votes, chains=2, warmup=20, draws=100, seed=study.rng.integers(2**31))
    return asked, seconds / scored


def run(seed, queries, draws):
    study = Study(seed)
    share = study.crowd.groupby("item")["label"].mean()
    votes = pd.concat([study.crowd, study.gold_votes(study.known)])
    fit = cs.PreferenceModel().fit(votes, study.train, seed=seed, warmup=draws, draws=draws)

    def score(fit):
        figures = study.score(fit.predict_proba(study.test, GOLD))
        return figures | {"R-hat": fit.diagnostics.max_rhat}

    rows = {
        "GOLD": regression(study, study.truth[study.known], 0),
        "CONS": regression(study, share > 0.5, 0),
        "BBMC": score(fit),
        "GOLD-ACT": regression(study, study.truth[study.known], queries),
        "CONS-ACT": regression(study, share > 0.5, queries),
    }
    shuffled = study.rng.permutation(study.open)
    with warnings.catch_warnings(action="ignore", category=cs.ConvergenceWarning):  # Short chains.
        asked = {
            "RAND-ACT": (shuffled[:queries], np.nan),
            "DIS-ACT": ((share[shuffled] - 0.5).abs().nsmallest(queries).index, np.nan),
            "MCMC-ACT": ask_in_rounds(study, fit, by_extra_chains, queries),
            "BBMC-ACT": ask_in_rounds(study, fit, by_one_step, queries),
        }
    for name, (items, seconds) in asked.items():
        final = fit.update(
            study.gold_votes(list(items)), seed=seed, warmup=250, draws=draws or 1000
        )
        rows[name] = score(final) | {"ms per score": 1000 * seconds}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed, 4 queries, short chains")
    seeds, queries, draws = (1, 4, 100) if parser.parse_args().quick else (10, 100, None)
    with ProcessPoolExecutor(2) as pool:
        tables = pool.map(partial(run, queries=queries, draws=draws), range(seeds))
        results = pd.concat(dict(enumerate(tables)), names=["seed", "algorithm"])
    print(f"SIMULATED stand-in, not the slides' MTurk data. Mean of {seeds} seeds.")
    print(results.groupby("algorithm", sort=False).mean().round(4).to_string(na_rep=""))
    first = results["R-hat"].xs("BBMC", level="algorithm")
    print(f"The first BBMC fit has an R-hat of at most 1.1 on {(first <= 1.1).sum()} seeds.")
    fit = results["log-likelihood"].unstack()
    print(
        f"BBMC-ACT beats RAND-ACT on {(fit['BBMC-ACT'] > fit['RAND-ACT']).sum()} of {seeds} seeds."
    )
