"""Scores and ordered ratings, on real sets and simulated ones, by CAVI."""

import itertools
import sys
import warnings

import numpy as np
import pandas as pd
from common import show
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import crowdstan as cs

ORDERED = cs.CrowdModel(ordered=True)


def regression(wide, gold, truth):
    """On each labeler's standardised score."""
    x = ((wide - wide.mean()) / wide.std()).fillna(0)
    rest = truth.drop(gold.index)
    model = LogisticRegression().fit(x.loc[gold.index], gold)
    return model.score(x.loc[rest.index], rest), log_loss(
        rest, model.predict_proba(x.loc[rest.index])
    )


def above(lean, is_second):
    """The accuracy of a sign, where a tie earns a half."""
    return ((np.sign(lean[is_second.index]) * (2 * is_second - 1) + 1) / 2).mean()


def scores():
    rows = {}
    for name, scale in {"knowledge": (0, 1), "llmbar_scores": (-10, 10)}.items():
        data = getattr(cs.datasets, name)()
        votes = cs.read_votes(data.votes, classes=sorted(data.truth.unique()), scale=scale)
        wide = votes.to_frame().pivot_table("score", "item", "labeler") - sum(scale) / 2
        fit = cs.CrowdModel().fit(votes, method="cavi")
        is_second = data.truth == fit.votes.classes[1]
        alone = fit.evaluate(data.truth).accuracy
        draws = []
        for seed in range(10):
            gold = data.truth.sample(100, random_state=seed)
            score = cs.CrowdModel().fit(votes, audit=gold, method="cavi").evaluate(data.truth)
            draws.append((score.accuracy, score.log_loss, *regression(wide, gold, data.truth)))
        columns = ["with gold", "its loss", "regression", "the regression's loss"]
        rows[name] = {
            "mean score": above(wide.mean(axis=1), is_second),
            "cut votes": above(np.sign(wide).mean(axis=1), is_second),
            "no gold": alone,
            "range holds": float(fit.verdict.error_low <= 1 - alone <= fit.verdict.error_high),
            **dict(zip(columns, np.mean(draws, axis=0), strict=True)),
        }
    show("Scores: accuracy without gold, and with 100 items in 10 draws", pd.DataFrame(rows).T)


def covered(fit, truth):
    labels = fit.labels.query("not is_gold").join(truth.rename("truth"), how="inner")
    return labels["truth"].between(labels["score_low"], labels["score_high"]).mean()


def ratings():
    sets = {"movie_reviews": cs.datasets.movie_reviews(), "affect": cs.datasets.affect()}
    sets |= {name: cs.datasets.truth_inference(name) for name in ("web", "s5_AdultContent")}
    sets |= {n: cs.datasets.judges(n) for n in ("cebab_stars", "llmjudge", "summeval_relevance")}
    rows = {}
    for name, data in sets.items():
        gaps = (data.votes.groupby("item")["label"].mean().round() - data.truth).dropna()
        fit = ORDERED.fit(data.votes, method="cavi")
        score = fit.evaluate(data.truth)
        golds = (data.truth.sample(200, random_state=seed) for seed in range(3))
        helped = [
            covered(ORDERED.fit(data.votes, audit=g, method="cavi"), data.truth) for g in golds
        ]
        rows[name] = {
            "mean vote: MAE": gaps.abs().mean(),
            "label: MAE": score.mean_absolute_error,
            "score: RMSE": score.score_rmse,
            "covered": covered(fit, data.truth),
            "with 200 gold": np.mean(helped),
        }
    show("Ordered", pd.DataFrame(rows).T)


def against_the_mean(grades, noise, raters, items, whole, seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(grades, size=items) if whole else rng.uniform(0, grades - 1, items)
    wide = (truth[:, None] + rng.normal(0, noise, (items, raters))).round().clip(0, grades - 1)
    fit = ORDERED.fit(cs.read_votes(pd.DataFrame(wide), format="wide"), method="cavi")
    gaps = np.stack([fit.labels["score"], wide.mean(axis=1)]) - truth
    return np.divide(*(gaps**2).mean(axis=1) ** 0.5), np.divide(*np.abs(gaps).mean(axis=1))


def unbiased():
    scales = [(5, 0.5), (5, 1), (11, 0.6), (11, 1.5), (101, 8)]
    rows = {
        (*scale, *crowd, whole): np.mean(
            [against_the_mean(*scale, *crowd, whole, seed) for seed in range(5)], axis=0
        )
        for scale, crowd, whole in itertools.product(scales, [(3, 150), (7, 600)], [True, False])
    }
    table = pd.DataFrame(rows, ["RMSE", "MAE"]).T
    names = ["grades", "noise", "raters", "items", "whole truths"]
    show("Unbiased raters: the score's error over the plain mean's", table.rename_axis(names))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CheckWarning)
    for table in (scores, ratings, unbiased):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
