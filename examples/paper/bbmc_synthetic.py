"""The synthetic study of the BBMC slides: 30 labelers' weights, from 2 shared preferences."""

import argparse

import numpy as np
import pandas as pd
from probit import Probit

import crowdstan as cs


def run(seed, **options):
    study = cs.simulate.preferences(seed=seed)
    truth = study.parameters["beta"]
    model = cs.PreferenceModel(intercept=False, standardize=False)
    fit = model.fit(study.votes, study.features, seed=seed, **options)
    separate = [
        Probit(study.features.loc[own["item"]], own["label"] == 1, intercept=False).mean
        for _, own in study.votes.groupby("labeler")
    ]
    estimates = {
        "BBMC": fit.posterior["beta"].mean(["chain", "draw"]),
        "separate probits": separate,
    }
    row = {
        f"RMSE, {n}": np.sqrt(np.mean((np.asarray(e) - truth) ** 2)) for n, e in estimates.items()
    }
    return row | {"R-hat": fit.diagnostics.max_rhat, "seconds": fit.timing.inference}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed and short chains")
    quick = parser.parse_args().quick
    rows = [run(0, warmup=200, draws=200)] if quick else [run(seed) for seed in range(5)]
    print(pd.DataFrame(rows).rename_axis("seed").round(3).to_string())
