"""Slopes, differences and shares: how often their 90% intervals hold, and how wide they are.

    python benchmarks/estimates.py [slopes differences clusters gate million] [draws]

Slopes are set beside the gold alone, and beside ppi-python with the judges' mean vote.
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
from common import public_sets, show, timed
from scipy import stats

import crowdstan as cs

DRAWS = next((int(word) for word in sys.argv[1:] if word.isdigit()), 200)
ASPECTS = ("coherence", "consistency", "fluency", "relevance")
warnings.simplefilter("ignore", cs.CrowdstanWarning)


def table_of(function, cases):
    with ProcessPoolExecutor(2) as pool:
        found = pool.map(function, *zip(*cases, strict=True), chunksize=5)
        return pd.DataFrame([row for rows in found for row in rows])


def slope(x, y, weights):
    x = x - np.average(x, weights=weights)
    return (weights * x) @ y / ((weights * x) @ x)


@cache
def binary(name):
    data = public_sets()[name]
    votes = data.votes[data.votes["item"].isin(data.truth.index)]
    second = data.truth.max()
    said = (votes["label"] == second).groupby(votes["item"]).mean()
    return cs.read_votes(votes), data.truth[said.index], second, said


def _slopes(name, seed):
    from ppi_py import ppi_ols_ci

    votes, truth, second, said = binary(name)
    true = (truth == second) * 1.0
    other = true + np.random.default_rng(seed).normal(size=len(true))
    gold = truth.sample(150, random_state=seed)
    fit = cs.CrowdModel().fit(votes, audit=gold, method="cavi", seed=seed)
    variance = true.var(ddof=0)
    for role, order, target in (("covariate", 1, 1), ("outcome", -1, variance / (variance + 1))):

        def statistic(table, order=order):
            pair = (table["label"] == second).to_numpy(float), other[table.index].to_numpy()
            return slope(*pair[::order], table["weight"].to_numpy())

        found = fit.estimate(statistic)
        alone = stats.linregress(*(true[gold.index], other[gold.index])[::order])
        width = 2 * stats.t.ppf(0.95, 148) * alone.stderr
        row = {"set": name, "label as": role, "covers": found.low <= target <= found.high}
        row |= {"width": (found.high - found.low) / width, "worth": found.worth}
        if role == "outcome":  # ppi-python's regressions take predictions of the outcome alone.
            x = pd.DataFrame({"one": 1.0, "x": other})
            given = x.loc[gold.index], true[gold.index], said[gold.index]
            given += x.drop(gold.index), said.drop(gold.index)
            low, high = np.array(ppi_ols_ci(*(each.to_numpy() for each in given), alpha=0.1))[:, 1]
            row |= {
                "ppi: covers": 1.0 * (low <= target <= high),
                "ppi: width": (high - low) / width,
            }
        yield row


def listed(function, *case):
    return list(function(*case))


def slopes():
    cases = product([_slopes], ("framing", "rte", "judgebench"), range(DRAWS))
    table = table_of(listed, cases).groupby(["set", "label as"]).mean()
    show("Slopes with 150 gold items; widths are against the gold alone", table)


@cache
def summeval(aspect):
    data = cs.datasets.summeval(aspect)
    article = data.truth.index.to_series().str.split("__").str[0]
    return data, data.features["system"], article


def _differences(aspect, pair, seed):
    """Articles are drawn with replacement, so that the 100 are the population of a fair test."""
    data, system, article = summeval(aspect)
    rng = np.random.default_rng([seed, *map(ord, "".join(pair))])
    drawn = pd.DataFrame({"article": rng.choice(article.unique(), 200), "cluster": range(200)})
    own = pd.DataFrame({"source": system.index, "system": system, "article": article})
    items = drawn.merge(own[own["system"].isin(pair)]).rename_axis("item").reset_index()
    votes = items.merge(data.votes.rename(columns={"item": "source"}))[["item", "labeler", "label"]]
    truth = pd.Series(data.truth[items["source"]].to_numpy())
    gold = truth[items["cluster"] < 50]
    read = cs.read_votes(votes, classes=[1, 2, 3, 4, 5])
    fit = cs.CrowdModel(ordered=True).fit(
        read, audit=gold, clusters=items["cluster"], method="cavi"
    )
    found = fit.difference(items["system"], *pair)
    means = data.truth.round().groupby(system).mean()
    gaps = np.subtract(*(gold[items["system"] == name].to_numpy() for name in pair))
    yield {
        "aspect": aspect,
        "pair": pair,
        "checked": found.checked,
        "covers": found.low <= means[pair[0]] - means[pair[1]] <= found.high,
        "width": found.high - found.low,
        "paired t": 2 * stats.t.ppf(0.95, 49) * stats.sem(gaps),
    }


def differences():
    """For each aspect: two pairs at random, and the pair whose ratings differ least often."""
    cases = []
    for aspect in ASPECTS:
        data, system, article = summeval(aspect)
        wide = data.truth.groupby([article, system]).first().unstack()
        differ = {pair: (wide[pair[0]] != wide[pair[1]]).mean() for pair in combinations(wide, 2)}
        differ = pd.Series(differ).loc[lambda shares: shares > 0]
        pairs = [*differ.sample(2, random_state=0).index, differ.idxmin()]
        cases += product([_differences], [aspect], pairs, range(-(-DRAWS // len(pairs))))
    table = table_of(listed, cases).groupby(["aspect", "pair"]).mean()
    show("SummEval's differences, with gold on 50 shared articles", table)


def conversations(rng):
    cluster = pd.Series(np.arange(1500) // 15)
    truth = pd.Series(rng.random(100) < 0.4)[cluster].set_axis(cluster.index)
    seen = truth ^ (rng.random(100) < 0.1)[cluster]
    votes = pd.DataFrame({judge: seen ^ (rng.random(1500) < 0.1) for judge in "abc"})
    return cs.read_votes(votes, format="wide"), truth, cluster


@cache
def queries():
    data = cs.datasets.judges("llmjudge")
    votes = data.votes[data.votes["labeler"].isin(data.votes["labeler"].unique()[::4])]
    query = data.truth.index.to_series().str.extract(r"^(q\d+)", expand=False)
    return cs.read_votes(votes), data.truth, query


def _clusters(name, seed):
    rng = np.random.default_rng(seed)
    votes, truth, cluster = conversations(rng) if name == "simulated" else queries()
    gold = truth[cluster.isin(rng.permutation(cluster.unique())[:10])]
    fit = cs.CrowdModel().fit(votes, audit=gold, clusters=cluster, method="cavi", seed=seed)
    shares = fit.prevalence()
    accepted = fit.triage(0.7).accepted["label"]
    true = truth.value_counts(normalize=True).reindex(shares.index)
    yield {
        "set": name,
        "checked": shares.attrs["checked"],
        "covers": true.between(shares["low"], shares["high"]).mean(),
        "width": (shares["high"] - shares["low"]).mean(),
        "triage(0.7) accepts": len(accepted) / len(truth),
        "and misses": (accepted == truth[accepted.index]).mean() < 0.7,
    }


def clusters():
    table = table_of(listed, product([_clusters], ("simulated", "llmjudge"), range(DRAWS)))
    show("Gold on 10 whole clusters", table.groupby("set").mean())


def two_versions(rng, drop, prompts=1000):
    """The judges also pass a third of the new version's failures."""
    ease = np.repeat(rng.normal(size=prompts), 2) * 0.8 + 0.6 * rng.normal(size=2 * prompts)
    version = pd.Series(np.tile(["old", "new"], prompts))
    passed = pd.Series(stats.norm.cdf(ease) < 0.7 - drop * (version == "new"))
    seen = passed | (version == "new") & (rng.random(len(passed)) < 1 / 3)
    votes = pd.DataFrame({judge: seen ^ (rng.random(len(seen)) < 0.1) for judge in "abc"})
    return cs.read_votes(votes, format="wide"), passed, version, version.index.to_series() // 2


def _gate(drop, seed):
    votes, passed, version, prompt = two_versions(np.random.default_rng(seed), drop)

    def difference(gold):
        fit = cs.CrowdModel().fit(
            votes, audit=passed[:gold], clusters=prompt, method="cavi", seed=seed
        )
        return fit.difference(version, "new", "old", of=True)

    found = difference(200)
    bought = difference(200 + 2 * -(-found.gold_needed(0.04) // 2))
    yield {
        "true drop": drop,
        "passes": found.checked and found.low >= -0.05,
        "covers": found.low <= -drop <= found.high,
        "half-width": (found.high - found.low) / 2,
        "after buying for 0.04": (bought.high - bought.low) / 2,
        "within a fifth": abs((bought.high - bought.low) / 0.08 - 1) < 0.2,
    }


def gate():
    table = table_of(listed, product([_gate], (0.05, 0.0), range(DRAWS)))
    show("A gate with a margin of 0.05, and gold on 100 prompts", table.groupby("true drop").mean())


def million():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.random(1_000_000) < 0.4)
    votes = pd.DataFrame({judge: truth ^ (rng.random(len(truth)) < 0.15) for judge in "abc"})
    fit = cs.CrowdModel().fit(cs.read_votes(votes, format="wide"), audit=truth[:500], method="cavi")
    other = (truth + rng.normal(size=len(truth))).to_numpy()
    group = truth.index.to_series() % 2
    calls = {
        "prevalence": fit.prevalence,
        "difference": lambda: fit.difference(group, 0, 1, of=True),
        "a slope": lambda: fit.estimate(
            lambda t: slope(t["label"].to_numpy(float), other[t.index], t["weight"].to_numpy())
        ),
    }
    show("Seconds on a million items", {name: [timed(call)[1]] for name, call in calls.items()})


if __name__ == "__main__":
    named = [slopes, differences, clusters, gate, million]
    for table in [table for table in named if table.__name__ in sys.argv] or named:
        table()
