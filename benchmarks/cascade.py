"""Whether an audit backs the labels of a cascade that ``planner.run`` has bought."""

import warnings
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
from common import show

import crowdstan as cs

PRICES = dict.fromkeys(["gemini_flash", "gpt-4o-mini", "llama-31", "mistral-v03"], 1)
PRICES |= {"gemini_pro": 10, "gpt-4o": 10, "expert": 40}


def cascade(seed):
    data = cs.datasets.judges("cebab_aspects")
    truth = data.truth[data.truth.index.isin(data.votes["item"])]
    answers = data.votes.pivot(index="item", columns="labeler", values="label").assign(expert=truth)
    terms = {"costs": {"full": 1}, "prices": PRICES, "expert": "expert", "budget": 8000}
    audit = truth.sample(100, random_state=seed)
    planner = cs.Planner(cs.CrowdModel(), audit=audit, items=truth.index, seed=seed, **terms)
    with warnings.catch_warnings(action="ignore", category=cs.CrowdstanWarning):
        planner.run(
            {name: lambda asked, name=name: answers[name][asked["item"]] for name in PRICES},
            batch=250,
        )
        fit = planner.current
    split = fit.triage(0.9)
    right = split.accepted["label"] == truth[split.accepted.index]
    return {
        "accuracy": fit.evaluate(truth).accuracy,
        "accepted": len(right) / (len(right) + len(split.review)),
        "missed": right.mean() < 0.9,
        "poor": fit.verdict.level == "poor",
    }


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        show("cebab_aspects, over 20 seeds", pd.DataFrame(pool.map(cascade, range(20))).mean())
