"""Leaderboards: accuracy beside evalica, crowd-kit and ppi-python, calibration, and scale.

Name some of the parts to run them alone: accuracy, agreement, calibration, scale.
"""

import sys
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import show, timed
from scipy import stats

import crowdstan as cs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from ranking_prior import calibration_ranks, error_and_coverage, plain_scores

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


def by_ppi(people, judged, gold):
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
        arguments = (x[known], share[known], judged[known], x[~known], judged[~known])
        ends[:, kept] = ppi_logistic_ci(*arguments, alpha=0.1)
    return pd.DataFrame({"score": ends.mean(axis=0), "low": ends[0], "high": ends[1]}, names)


def arena():
    data = cs.datasets.arena()
    votes = cs.read_pairs(data.votes)
    people = data.votes.drop_duplicates("item").set_index("item").assign(winner=data.truth)
    judged = data.votes["winner"].map(SHARE).groupby(data.votes["item"]).mean().to_numpy(float)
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
                (size, "ppi-python", by_ppi(people, judged, gold)),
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
            ours = cs.CrowdModel(ordered=True).fit(data.votes, gold, method="cavi", seed=seed)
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
    for part in sys.argv[1:] or ("accuracy", "agreement", "calibration", "scale"):
        globals()[part]()
