"""Slopes, differences and shares: how often their 90% intervals hold, and how wide they are.

    python benchmarks/estimates.py [the names of some tables] [draws]

Slopes are set beside the gold alone, and beside ppi-python with the judges' mean vote.
"""

import contextlib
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

DRAWS = next((int(word) for word in sys.argv[1:] if word.isdigit()), 300)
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


def _looks(seed):
    """The new version is worse by just the margin, and the gate is tried after every 20 labels."""
    votes, passed, version, prompt = two_versions(np.random.default_rng(seed), 0.05, 400)
    passes = {False: False, True: False}
    for labels in range(20, 301, 20):
        fit = cs.CrowdModel().fit(votes, audit=passed[:labels], clusters=prompt, method="cavi")
        found = [fit.difference(version, "new", "old", of=True, sequential=own) for own in passes]
        passes = {
            own: passes[own] or (found[own].checked and found[own].low >= -0.05) for own in passes
        }
        if labels == 200:
            wider = (found[1].high - found[1].low) / (found[0].high - found[0].low)
    yield {"fixed passes": passes[False], "sequential passes": passes[True], "wider at 200": wider}


def looks():
    show("Fifteen looks", [table_of(listed, product([_looks], range(DRAWS))).mean()])


def _screened(rng, items, rate, recall):
    truth = pd.Series(rng.random(items) < rate)
    flagged = pd.Series(rng.random(items) < np.where(truth, recall, 0.02))
    return cs.read_votes(flagged.to_frame("a"), format="wide"), truth, flagged


def _rare_recall(seed):
    votes, truth, flagged = _screened(np.random.default_rng(seed), 1500, 0.03, 0.8)
    audit = truth.sample(200, random_state=seed)
    if not audit.any():  # There is no recall to estimate, and an error says so.
        return

    def recall(table):
        true = table["weight"].to_numpy() * table["label"].to_numpy(float)
        return true @ flagged.to_numpy()[table.index] / true.sum()

    found = cs.CrowdModel().fit(votes, audit=audit, method="cavi", seed=1).estimate(recall)
    wilson = stats.binomtest(int((audit & flagged).sum()), int(audit.sum()))
    wilson = wilson.proportion_ci(0.9, "wilson")
    yield {
        "covers": found.low <= 0.8 <= found.high,
        "width": found.high - found.low,
        "above 1": found.high > 1 + 1e-9,
        "Wilson covers": wilson.low <= 0.8 <= wilson.high,
        "Wilson's width": wilson.high - wilson.low,
    }


def _stratified(seed):
    """The judge flags about 90 items, so the audit nearly always takes all of them."""
    votes, truth, flagged = _screened(np.random.default_rng(seed), 3000, 0.015, 0.7)
    sheet = cs.CrowdModel().fit(votes, method="cavi").audit(220, seed=seed, by=flagged)
    fit = cs.CrowdModel().fit(votes, audit=sheet.assign(label=truth), method="cavi", seed=1)
    share, low, high = fit.prevalence().loc[True]
    yield {"covers": low <= truth.mean() <= high, "width": high - low, "bias": share - truth.mean()}


def rare():
    for title, case in (("A recall of a 3% class", _rare_recall), ("A 1.5% rate", _stratified)):
        table = table_of(listed, product([case], range(DRAWS))).astype(float)
        show(title, table.agg(["mean", "min"]), 4)


@cache
def _two_classes(name):
    data = public_sets()[name]
    votes = data.votes[data.votes["item"].isin(data.truth.index)]
    truth = data.truth[votes["item"].unique()]
    rare = truth.value_counts().index[-1]
    items = truth.sample(min(len(truth), 3000), random_state=0).index
    votes = votes[votes["item"].isin(items)]
    return votes.assign(label=votes["label"] == rare), truth[items] == rare


def _with_peers(name, judges, design, seed):
    """Peers take one judge, so of several they get the majority, and ppi-python the mean vote."""
    import judgy
    from ppi_py import ppi_mean_ci
    from truescore.correct import ppi_estimate, rogan_gladen_estimate

    rng = np.random.default_rng(seed)
    np.random.seed(seed)  # noqa: NPY002 (judgy has no seed of its own)
    votes, truth = _two_classes(name)
    if judges == "one":  # An item's first vote.
        votes = votes.drop_duplicates("item").assign(labeler="judge")
    if design == "random":
        gold = truth.sample(100, random_state=rng)
    else:
        gold = truth.groupby(truth).sample(50, random_state=rng)
        rest = truth.drop(gold.index)
        wanted = min(rest.mean() * {"by class": 1, "halved": 0.5, "doubled": 2}[design], 0.9)
        chances = np.where(rest, wanted / rest.mean(), (1 - wanted) / (1 - rest.mean()))
        truth = pd.concat([gold, rest[rng.random(len(rest)) < chances / chances.max()]])
        votes = votes[votes["item"].isin(truth.index)]
    mean = votes.groupby("item")["label"].mean()[truth.index]
    said = (mean + rng.uniform(-1e-6, 1e-6, len(mean)) > 0.5).astype(int)
    known = truth.index.get_indexer(gold.index)
    labels = gold.to_numpy(int)

    model = cs.CrowdModel(gold_by_class=design != "random")
    given = {"audit" if design == "random" else "gold": gold}
    ours = model.fit(votes, **given, method="cavi", seed=1).prevalence().loc[True]
    found = {"crowdstan": (ours["low"], ours["high"])}
    with contextlib.suppress(ValueError):  # Both refuse a judge who seems no better than chance.
        method = ppi_estimate if design == "random" else rogan_gladen_estimate
        own = method(said.to_numpy(), labels, known, alpha=0.1)
        found["truescore"] = own.low, own.high
        found["judgy"] = judgy.estimate_success_rate(labels, said[gold.index], said, 500, 0.9)[1:]
    unlabeled = mean.drop(gold.index).to_numpy()
    found["ppi-python"] = np.ravel(ppi_mean_ci(labels, mean[gold.index].to_numpy(), unlabeled, 0.1))
    for tool, (low, high) in found.items():
        case = {"design": design, "judges": judges, "set": name, "tool": tool}
        yield case | {"covers": low <= truth.mean() <= high, "width": high - low}


def peers():
    sets = ("rte", "SP", "ZenCrowd_in", "d_jn-product", "framing", "judgebench")
    cases = [
        *product([_with_peers], sets, ("one", "all"), ("random", "by class"), range(DRAWS // 6)),
        *product([_with_peers], sets, ("all",), ("halved", "doubled"), range(DRAWS // 6)),
    ]
    table = table_of(listed, cases)
    for keys in (["design", "judges", "set"], ["design", "judges"]):
        means = table.groupby([*keys, "tool"])[["covers", "width"]].mean()
        show("The rarer class's share, from 100 labels", means.unstack())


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
    named = [slopes, differences, clusters, gate, looks, rare, peers, million]
    for table in [table for table in named if table.__name__ in sys.argv] or named:
        table()
