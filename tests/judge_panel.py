"""Simulated judges with prices, as recorded votes and as functions."""

import numpy as np
import pandas as pd

import crowdstan as cs

ERRORS = {"small-1": 0.2, "small-2": 0.2, "small-3": 0.2, "large": 0.04}
PRICES = {"small-1": 1, "small-2": 1, "small-3": 1, "large": 10}


def panel(items=300, seed=0):
    """Each judge's label for each item, and the truth."""
    rng = np.random.default_rng(seed)
    passed = rng.random(items) < 0.6
    views = {name: passed ^ (rng.random(items) < error) for name, error in ERRORS.items()}
    labels = pd.DataFrame(views | {"person": passed}).map({True: "pass", False: "fail"}.get)
    return labels.rename_axis("item"), labels["person"].rename_axis("item")


def long(labels):
    return labels.reset_index().melt("item", var_name="labeler", value_name="label")


def planner_for(labels, truth, gold=60, **options):
    known = long(labels[list(ERRORS)][:gold])
    how = {"items": labels.index, "prices": PRICES, "costs": {"full": 1}} | options
    return cs.Planner(cs.CrowdModel(), known, audit=truth[:gold], classes=["fail", "pass"], **how)


def functions_for(labels, names=ERRORS):
    return {name: lambda asked, name=name: labels[name][asked["item"]] for name in names}


def bought(planner, gold=60):
    votes = planner.current.votes.to_frame()
    return votes[votes["item"] >= gold]
