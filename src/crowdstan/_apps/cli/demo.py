"""The demo: the yes/no model by NUTS and by ADVI, and then labels with their report."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from crowdstan._apps.cli.fitting import fit_and_write
from crowdstan._inference.engines.cmdstan.toolchain import find_toolchain
from crowdstan._labels.models.crowd import CrowdModel
from crowdstan._labels.models.majority import majority_vote
from crowdstan._labels.models.paper import YesNoModel
from crowdstan._reading.gold import read_gold
from crowdstan._reading.read import read_votes
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import CrowdstanError
from crowdstan._support.locations import as_path, asset_dir

_WITHOUT_STAN = ("gibbs", "cavi")


def run_demo(chosen: Namespace) -> None:
    gold, truth = (asset_dir("data") / f"{name}.csv" for name in ("gold", "truth"))
    votes = read_votes(asset_dir("data") / "votes.csv")
    print(
        f"These votes are simulated. {len(votes.labelers)} labelers answer questions such as "
        f"'is this a reptile?' about {len(votes.items)} photos.\nThe first run takes two or three "
        "minutes, since it fetches CmdStan if need be, and compiles. Later ones take seconds.\n",
        flush=True,
    )
    chosen.seed = 1 if chosen.seed is None else chosen.seed
    if chosen.method not in _WITHOUT_STAN:
        try:
            _with_stan(votes, gold, truth, chosen.seed)
        except CrowdstanError as error:
            print(f"The demo goes on without Stan. {error}\n")

    print("CrowdModel allows for mistakes that labelers share, and decides what to deliver.\n")
    chosen.truth = None  # As in real work, the fit and its report know only the gold.
    chosen.method = "gibbs" if chosen.method == "auto" else chosen.method
    fit = fit_and_write(CrowdModel(), votes, None, gold, chosen)  # It is a random sample.
    known = read_gold(truth)
    majority = (majority_vote(votes)["label"][known.index] == known).mean()
    print(
        f"\nAgainst the truth, which a simulation knows, {fit.evaluate(known).accuracy:.1%} of the "
        f"labels are right. Majority vote gets {majority:.1%}."
    )
    if chosen.out:
        print(f"Open {as_path(chosen.out) / 'report.html'}")
    else:
        print("For the labels and a report to open, run: crowdstan demo --out demo")


def _with_stan(votes: Votes, gold: Path, truth: Path, seed: int) -> None:
    find_toolchain()
    import arviz as az  # It is slow to import.

    fits = {
        name: YesNoModel().fit(votes, gold, method=name, seed=seed) for name in ("nuts", "advi")
    }
    rows = {
        name.upper(): {
            "seconds": fit.timing.inference,
            "R-hat": fit.diagnostics.max_rhat,
            "accuracy": fit.evaluate(truth).accuracy,
        }
        for name, fit in fits.items()
    }
    table = pd.DataFrame(rows, dtype=float).T.round(3).to_string(na_rep="")
    print(f"The yes/no model of Saldias, Protopapas and Pichara, in Stan:\n{table}\n")
    summary = az.summary(fits["nuts"].to_arviz(), var_names=["pi"])
    shown = summary[["mean", "sd", "ess_bulk", "r_hat"]]
    print(f"The classes' shares by NUTS, as ArviZ sums them up:\n{shown}\n", flush=True)
