"""Sections 7.3 to 7.6 and 11.2, on classifiers' votes. Their many fits use CAVI."""

from functools import cache

import pandas as pd
from classifiers import Classifiers, digits, stars
from drawing import lines, panels

import crowdstan as cs

PRIORS = [(0.5, 0.5), (1, 1), (5, 5)]
MOST_GOLD = 50  # The items after these are scored, however many are gold.


@cache
def crowds(source, quick):
    return [Classifiers(*source(), seed) for seed in range(1 if quick else 10)]


def fit_with(model, crowd, votes, gold):
    votes = cs.read_votes(votes, classes=range(crowd.size))
    fit = model.fit(votes, crowd.truth[:gold], method="cavi", draws=200)
    return fit, fit.evaluate(crowd.truth[MOST_GOLD:]).accuracy


def gold_items(quick):
    """7.3 to 7.5: accuracy and the credibility matrices' error against the number of gold items."""
    rows = []
    for crowd in crowds(stars, quick):
        votes = crowd.yes_no_votes()
        for prior in PRIORS:
            for gold in (5, 35) if quick else (1, 2, 5, 10, 15, 25, 35, 50):
                model = cs.YesNoModel(prior)
                fit, accuracy = fit_with(model, crowd, votes, gold)
                stage = model.credibility(fit.votes, crowd.truth[:gold], "cavi", draws=200, seed=1)
                row = {"prior": f"Beta{prior}", "gold": gold, "accuracy": accuracy}
                for name, result in (("gold stage MSE", stage), ("final MSE", fit)):
                    theta = result.posterior["theta"].mean(["chain", "draw"]).to_numpy()
                    row[name] = ((theta - crowd.credibility()) ** 2).mean()
                rows.append(row)
    runs = pd.DataFrame(rows)
    table = runs.pivot_table(["accuracy", "gold stage MSE"], "gold", "prior")
    figure, (left, middle, right) = panels(3)
    lines(left, table["accuracy"], xlabel="gold items", ylabel="accuracy")
    lines(middle, table["gold stage MSE"], xlabel="gold items", ylabel="MSE after the gold stage")
    right.scatter(runs["final MSE"], runs["accuracy"], 8, alpha=0.5)
    correlation = runs["final MSE"].corr(runs["accuracy"], "spearman")
    right.set(xlabel="MSE after both stages", ylabel="accuracy")
    right.set_title(f"rank correlation {correlation:.2f}", size="medium")
    return table, figure


def questions_per_item(quick):
    """7.6 and 11.2: yes/no against full questions, for 4 and 5 classes and 3 and 6 labelers."""
    rows = []
    for crowd in crowds(stars, quick) + crowds(digits, quick):
        for labelers in (3, 6):
            case = f"{crowd.size} classes, {labelers} labelers"
            runs = {"full": (cs.DawidSkeneModel(), crowd.full_votes(labelers))}
            for count in (*range(1, crowd.size + 1), None):
                runs[str(count or "random")] = cs.YesNoModel(), crowd.yes_no_votes(count, labelers)
            for name, (model, votes) in runs.items():
                accuracy = fit_with(model, crowd, votes, 40)[1]
                rows.append({"case": case, "questions": name, "accuracy": accuracy})
    table = pd.DataFrame(rows).pivot_table("accuracy", "questions", "case")
    figure, all_axes = panels(4, 3)
    for axes, (case, column) in zip(all_axes, table.items(), strict=True):
        curves = pd.DataFrame({"yes/no": column.drop(["full", "random"]).dropna()})
        curves["one full question"] = column["full"]
        lines(axes, curves, title=case, xlabel="questions per item and labeler", ylim=(0.25, 1))
    all_axes[0].set_ylabel("accuracy")
    return table, figure
