"""BBMC on real votes: Catalina's answers to "is it a CEP?", predicted from three features.

Five folds of items are held out in turn. All 18 labelers count, since sharing helps most
those with few votes.
"""

import argparse

import numpy as np
import pandas as pd
from probit import Probit, log_likelihood

import crowdstan as cs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="one fold and short chains")
folds, draws = (1, 200) if parser.parse_args().quick else (5, 2000)

data = cs.datasets.catalina(min_completion=0)
votes = data.votes[data.votes["question"] == "CEP"]
features = pd.DataFrame(
    {
        "log period": np.log(data.features["Period"]),
        "amplitude": data.features["Amplitude"],
        "magnitude": data.features["V"],
    }
)
scaled = (features - features.mean()) / features.std()
fold = pd.Series(np.random.default_rng(1).permutation(len(features)) % 5, features.index)

rows = []
for held_out in range(folds):
    is_test = votes["item"].map(fold) == held_out
    train = votes[~is_test]
    fit = cs.PreferenceModel().fit(train, features, seed=1, draws=draws)
    pooled = Probit(scaled.loc[train["item"]], train["answer"])
    for labeler, test in votes[is_test].groupby("labeler"):
        own = train[train["labeler"] == labeler]
        separate = Probit(scaled.loc[own["item"]], own["answer"])
        predictions = {
            "BBMC": fit.predict_proba(features.loc[test["item"]], labeler),
            "pooled probit": pooled.predict_proba(scaled.loc[test["item"]]),
            "separate probits": separate.predict_proba(scaled.loc[test["item"]]),
        }
        rows.append({name: log_likelihood(p, test["answer"]) for name, p in predictions.items()})

print(f"Held-out log-likelihood of {(votes['item'].map(fold) < folds).sum():,} real votes")
print(pd.DataFrame(rows).sum().round(1).to_string())
