"""The demo: a simulated labelling job, from its votes to a delivery."""

from argparse import Namespace

import numpy as np
import pandas as pd

from crowdstan import simulate
from crowdstan._cli.fitting import fit_and_write
from crowdstan._locations import as_path
from crowdstan._models.crowd import CrowdModel
from crowdstan._models.majority import majority_vote
from crowdstan._types import Series
from crowdstan._votes.read import read_votes

_CLASSES = dict(enumerate(["amphibian", "bird", "mammal", "reptile"]))
_ITEMS = 3000
_LABELERS = 20
_GUESSERS = 3
_GOLD = 400
_SEED = 1


def run_demo(chosen: Namespace) -> None:
    print(
        f"This job is simulated. {_LABELERS} labelers, of whom {_GUESSERS} only guess, say which "
        f"kind of animal is in {_ITEMS:,} photos.\nThe true class of {_GOLD} random photos is "
        "given as gold. The first run also compiles, for about a minute.\n",
        flush=True,
    )
    votes, gold, truth = _job()
    chosen.truth = None  # As in real work, the fit and its report know only the gold.
    chosen.seed = 1 if chosen.seed is None else chosen.seed
    fit = fit_and_write(CrowdModel(), read_votes(votes), gold, chosen)

    worst = fit.labelers.nsmallest(_GUESSERS + 1, "accuracy")[["votes", "accuracy", "flag"]]
    print(f"\nThe least accurate labelers:\n{worst.round(2)}\n")
    majority = (majority_vote(votes)["label"][truth.index] == truth).mean()
    print(
        f"Against the truth, which a simulation knows, {fit.evaluate(truth).accuracy:.1%} of the "
        f"labels are right. Majority vote gets {majority:.1%}."
    )
    if chosen.out:
        print(f"Open {as_path(chosen.out) / 'report.html'}")
    else:
        print("For the labels and a report to open, run: crowdstan demo --out demo")


def _job() -> tuple[pd.DataFrame, Series, Series]:
    crowd = simulate.crowd(_ITEMS, _LABELERS, len(_CLASSES), gold=_GOLD, seed=_SEED)
    assert crowd.gold is not None
    votes = crowd.votes
    guesses = np.random.default_rng(_SEED).integers(len(_CLASSES), size=len(votes))
    labels = votes["label"].where(votes["labeler"] >= _GUESSERS, guesses)
    photo = "photo-{:04}".format
    named = {
        "item": votes["item"].map(photo),
        "labeler": votes["labeler"].map("labeler-{:02}".format),
        "label": labels.map(_CLASSES),
    }
    gold, truth = (known.map(_CLASSES).rename(index=photo) for known in (crowd.gold, crowd.truth))
    return pd.DataFrame(named), gold, truth
