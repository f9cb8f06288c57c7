"""Leaderboards: accuracy beside evalica, crowd-kit and ppi-python, calibration, and scale.

Name some of the parts to run them alone: accuracy, tastes, context, choosing, agreement,
calibration, designs, lists, alpaca_eval, scale.
"""

import os
import sys
import tracemalloc
import warnings
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from common import show, timed
from scipy import stats
from scipy.special import expit

import crowdstan as cs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from ranking_designs import DESIGNS, design_coverage, list_coverage
from ranking_prior import calibration_ranks, error_and_coverage, judged, plain_scores, with_tastes

SHARE = {"left": 1.0, "tie": 0.5, "right": 0.0}
DRAWS = 20
fit = cs.RankingModel().fit


def by_evalica(votes, rounds=100):
    import evalica

    words = {"left": evalica.Winner.X, "tie": evalica.Winner.Draw, "right": evalica.Winner.Y}
    winners = [words[word] for word in votes["winner"]]
    how = {"n_resamples": rounds, "bootstrap_method": "percentile", "random_state": 0}
    found = evalica.bootstrap(evalica.bradley_terry, votes["left"], votes["right"], winners, **how)
    logs = np.log(found.distribution.clip(lower=1e-9))
    low, high = logs.sub(logs.mean(axis=1), axis=0).quantile([0.05, 0.95]).to_numpy()
    score = np.log(found.result.scores[logs.columns].clip(lower=1e-9))
    return pd.DataFrame({"score": score - score.mean(), "low": low, "high": high})


def by_ppi(people, said, gold):
    """Logistic regression on the signed systems."""
    from ppi_py import ppi_logistic_ci

    names = sorted(set(people["left"]))
    sides = (people[side].to_numpy()[:, None] == names for side in ("left", "right"))
    signed = np.subtract(*sides, dtype=float)
    known = people.index.isin(gold.index)
    share = people["winner"].map(SHARE).to_numpy(dtype=float)
    share = (np.random.default_rng(0).random(len(share)) < share) * 1  # It takes no ties.
    ends = np.empty((2, len(names)))
    for last in (0, 1):  # Scores sum to zero, so one follows from the others.
        kept = np.arange(len(names)) != last
        x = signed[:, kept] - signed[:, [last]]
        arguments = (x[known], share[known], said[known], x[~known], said[~known])
        ends[:, kept] = ppi_logistic_ci(*arguments, alpha=0.1)
    return pd.DataFrame({"score": ends.mean(axis=0), "low": ends[0], "high": ends[1]}, names)


def arena():
    data = cs.datasets.arena()
    votes = cs.read_pairs(data.votes)
    people = data.votes.drop_duplicates("item").set_index("item").assign(winner=data.truth)
    said = data.votes["winner"].map(SHARE).groupby(data.votes["item"]).mean().to_numpy(float)
    truth = plain_scores(people)
    boards = [
        (0, "evalica", by_evalica(data.votes)),
        (0, "crowdstan", fit(votes, seed=1).leaderboard()),
    ]
    for size in (300, 1000):
        for seed in range(DRAWS):
            gold = data.truth.sample(size, random_state=seed)
            boards += [
                (size, "evalica, people alone", by_evalica(people.loc[gold.index])),
                (size, "ppi-python", by_ppi(people, said, gold)),
                (size, "crowdstan", fit(votes, gold, seed=seed).leaderboard()),
            ]
    rows = []
    for size, method, board in boards:
        known = truth[truth.index.isin(board.index)]
        tau = stats.kendalltau(board["score"][known.index], known).statistic
        rows.append((size, method, *error_and_coverage(board, known), tau))
    table = pd.DataFrame(rows, columns=["gold", "method", "rmse", "coverage", "kendall"])
    show("Arena", table.groupby(["gold", "method"], sort=False).mean())


def readability():
    from crowdkit.aggregation import BradleyTerry, NoisyBradleyTerry

    data = cs.datasets.readability()
    votes = data.votes.query("winner != loser")
    table = votes.set_axis(["worker", "left", "right"], axis=1).assign(label=votes["winner"])
    scores = {
        "crowd-kit": BradleyTerry(n_iter=100).fit_predict(table),
        "crowd-kit, noisy": NoisyBradleyTerry().fit_predict(table),
        "crowdstan": fit(votes, seed=1).leaderboard()["score"],
    }
    found = {name: stats.spearmanr(s, data.truth[s.index]).statistic for name, s in scores.items()}
    show("Readability", pd.Series(found, name="spearman"), 4)


def summeval():
    from ppi_py import ppi_mean_ci

    rows = []
    for aspect in ("coherence", "consistency", "fluency", "relevance"):
        data = cs.datasets.summeval(aspect)
        system = data.features["system"]
        truth = data.truth.groupby(system).mean()
        mean = data.votes.groupby("item")["label"].mean()
        for seed in range(DRAWS):
            gold = data.truth.sample(160, random_state=seed)
            ours = cs.CrowdModel(ordered=True).fit(data.votes, audit=gold, method="cavi", seed=seed)
            ends = {}
            for name, own in gold.groupby(system):
                rest = mean[system == name].drop(own.index)
                arrays = (part.to_numpy(float) for part in (own, mean[own.index], rest))
                ends[name] = np.ravel(ppi_mean_ci(*arrays, alpha=0.1))
            ppi = pd.DataFrame(ends, ["low", "high"]).T.dropna()
            ppi["score"] = ppi.mean(axis=1)
            rows.append(("ppi-python", *error_and_coverage(ppi, truth[ppi.index])))
            rows.append(("crowdstan", *error_and_coverage(ours.leaderboard(system), truth)))
    table = pd.DataFrame(rows, columns=["method", "rmse", "coverage"])
    show("SummEval with 160 gold items", table.groupby("method").mean())


def tastes(runs=40):
    rows = []
    for labelers, sd, seed in product((3, 10, 40), (0.0, 0.4), range(runs)):
        votes, truth = with_tastes(seed, labelers, sd)
        rows.append((labelers, sd, *error_and_coverage(fit(votes, seed=seed).leaderboard(), truth)))
    table = pd.DataFrame(rows, columns=["labelers", "sd of tastes", "rmse", "coverage"])
    show("Simulated labelers with tastes", table.groupby(["labelers", "sd of tastes"]).mean())

    votes = cs.datasets.llmfao().votes
    whole = fit(votes, seed=1).leaderboard()["score"]
    found = []
    for seed in range(runs // 2):
        people = votes["labeler"].drop_duplicates().sample(frac=0.25, random_state=seed)
        board = fit(votes[votes["labeler"].isin(people)], seed=seed).leaderboard()
        found.append(error_and_coverage(board, whole[board.index] - whole[board.index].mean()))
    show("A quarter of llmfao's people", pd.DataFrame(found, columns=["rmse", "coverage"]).mean())


def context():
    data = cs.datasets.llmfao()
    for who, votes in (("people", data.votes), ("judges", cs.datasets.llmfao(judges=True).votes)):
        ranking = fit(votes.join(data.features, on="item"), controls=["log_length"], seed=1)
        show(f"llmfao's {who}", ranking.effects)
    show("By judge", ranking.labelers["effect[log_length]"])

    votes = data.votes.join(data.features, on="item")
    rows = []
    for fold in range(5):
        held = votes["item"] % 5 == fold
        together = fit(votes[~held], seed=1).leaderboard()
        pooled = fit(votes[~held], groups="category", seed=1)
        for name, own in votes[held].groupby("category"):
            apart = fit(votes[~held & (votes["category"] == name)], seed=1).leaderboard()
            boards = {"one fit": together, "separate": apart, "pooled": pooled.leaderboard(name)}
            rows.append(pd.DataFrame({how: log_loss(board, own) for how, board in boards.items()}))
    show("Log loss on llmfao's held-out comparisons", pd.concat(rows).mean(), 4)


def log_loss(board, votes):
    left, right = (
        board["score"].reindex(votes[s], fill_value=0).to_numpy() for s in ("left", "right")
    )
    share = votes["winner"].map(SHARE).to_numpy(float)
    return share * np.logaddexp(0, right - left) + (1 - share) * np.logaddexp(0, left - right)


def choosing(runs=40):
    rows = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        truth = pd.Series(rng.normal(0, 0.7, 20))
        left = rng.integers(20, size=1200)
        random = judged(truth, left, (left + rng.integers(1, 20, 1200)) % 20, rng)
        chosen = random[:200]
        while len(chosen) < 900:
            pairs = fit(chosen, seed=seed).next(100)
            chosen = pd.concat([chosen, judged(truth, pairs["left"], pairs["right"], rng)])
        ways = {"900 chosen": chosen, "900 random": random[:900], "1,200 random": random}
        scores = {how: fit(own, seed=seed).leaderboard()["score"] for how, own in ways.items()}
        rows.append(
            {how: stats.kendalltau(s[truth.index], truth).statistic for how, s in scores.items()}
        )
    show("Kendall's tau for 20 systems", pd.DataFrame(rows).agg(["mean", "sem"]))


def accuracy():
    arena()
    readability()
    summeval()


def agreement():
    data = cs.datasets.arena()
    cases = {
        "arena, 300 gold": (data.votes, data.truth.sample(300, random_state=0)),
        "llmfao": (cs.datasets.llmfao().votes, None),
    }
    rows = {}
    for name, given in cases.items():
        methods = {"nuts": {"chains": 2, "warmup": 300}, "cavi": {}, "advi": {}}
        fits = {method: fit(*given, method=method, seed=1, **o) for method, o in methods.items()}
        exact = fits["nuts"].leaderboard()
        for method, own in fits.items():
            board = own.leaderboard()
            rows[name, method] = {
                "seconds": own.timing.inference,
                "largest gap": (board["score"] - exact["score"]).abs().max(),
                "width": board.eval("high - low").mean() / exact.eval("high - low").mean(),
                "rhat": own.diagnostics.max_rhat or np.nan,
                "least ESS": own.diagnostics.min_ess or np.nan,
            }
    show("Against NUTS", pd.DataFrame(rows).T)


def calibration():
    for method, options in {"nuts": {"chains": 1, "warmup": 200}, "cavi": {}}.items():

        def run(votes, gold, seed, method=method, options=options):
            return fit(votes, gold, method=method, seed=seed, draws=200, **options)

        ranks = calibration_ranks(run, 200)
        uniform = ranks.apply(lambda own: stats.kstest(own, "uniform").pvalue)
        covered = ((ranks > 0.05) & (ranks < 0.95)).mean()
        show(f"Calibration of {method}", {"p of uniform ranks": uniform, "coverage": covered})


def designs(runs=40):
    rows = {}
    for design, labelers in product(DESIGNS, (1, 25)):
        found = [design_coverage(design, labelers, seed) for seed in range(runs)]
        rows[design, labelers] = np.mean(found, axis=0)
    show("Coverage, by design and labelers", pd.DataFrame(rows, ["scores", "gaps"]).T)


def lists(runs=20):
    rows = {}
    for extremes, size, labelers in product((False, True), (3, 4, 6, 10), (1, 25)):
        found = [list_coverage(size, labelers, extremes, seed) for seed in range(runs)]
        rows["best and worst" if extremes else "ranked", size, labelers] = np.mean(found, axis=0)
    show("Coverage, by the lists' length and labelers", pd.DataFrame(rows, ["scores", "gaps"]).T)


def alpaca_eval():
    folder = Path(os.environ["CROWDSTAN_DATA"], "studies")
    verdicts = pd.read_csv(folder / "alpaca_eval.csv")
    published = pd.read_csv(folder / "alpaca_eval_published.csv", index_col=0)
    wins = verdicts.pivot(index="prompt", columns="model", values="win")

    def fitted(models, **options):
        """As that tool's log has them, with text of the right length."""
        own = verdicts[verdicts["model"].isin(models)]
        log = {
            "instruction": own["prompt"],
            "generator_1": "baseline",
            "generator_2": own["model"],
            "output_1": own["baseline_length"].map("x".__mul__),
            "output_2": own["length"].map("x".__mul__),
            "preference": 1 + own["win"],
        }
        return fit(pd.DataFrame(log), seed=1, **options)

    def rates(ranking):
        scores = ranking.posterior["score"][0].to_pandas()
        return expit(scores.sub(scores["baseline"], axis=0))

    together = rates(fitted(wins.columns))
    ratios = {}
    for pair in map(list, combinations(wins.columns, 2)):
        paired = wins[pair].diff(axis=1)[pair[1]].sem()
        each = {"with all 16": together, "alone": rates(fitted(pair))}
        ratios[*pair] = {
            n: own[pair].diff(axis=1)[pair[1]].std() / paired for n, own in each.items()
        }
    show("A gap's sd over a paired test's", pd.DataFrame(ratios).T.agg(["min", "median", "max"]))

    table = published.assign(ours=100 * rates(fitted(wins.columns, controls=["length"])).mean())
    errors = table.sub(table["length_controlled_winrate"], axis=0).abs().drop("gpt4_gamed")
    show("Win rates at equal length", table, 1)
    show("The others' distance from the published rates", errors.mean())


def scale():
    rows = {}
    sizes = [(250_000, 200, 1000), (10**6, 200, 1000), (10**6, 200, 5), (200_000, 10_000, 100)]
    for size, systems, labelers in sizes:
        study = cs.simulate.pairs(size, systems, 1, gold=0, seed=1)
        votes = study.votes.assign(labeler=study.votes.index % labelers)
        ranking, seconds = timed(lambda votes=votes: fit(votes, seed=1).leaderboard())
        tracemalloc.start()
        fit(votes, seed=1).leaderboard()
        row = {"seconds": seconds, "MB": tracemalloc.get_traced_memory()[1] / 1e6}
        tracemalloc.stop()
        row["coverage"] = error_and_coverage(ranking, pd.Series(study.parameters["judged"]))[1]
        if labelers == 5:  # It ignores who voted.
            row["evalica's seconds"] = timed(lambda votes=votes: by_evalica(votes))[1]
        rows[size, systems, labelers] = row
    show("Comparisons, systems and labelers", pd.DataFrame(rows).T)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or (
        "accuracy",
        "tastes",
        "context",
        "choosing",
        "agreement",
        "calibration",
        "designs",
        "lists",
        "alpaca_eval",
        "scale",
    ):
        globals()[part]()
