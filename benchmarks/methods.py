"""NUTS beside every approximation, on Catalina and on a weakly identified problem."""

import warnings

import numpy as np
import pandas as pd
from common import show

import crowdstan as cs

ERRORS = ["mean_error", "sd_ratio", "pi_error", "pi_sd_ratio"]


def two_tests():
    """Stool and serology tests of 162 people, with Joseph, Gyorkos and Coupal's priors (1995)."""
    results = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [38, 2, 87, 35], axis=0)
    prior = [[[71.25, 3.75], [13.31, 4.44]], [[4.1, 1.76], [5.49, 21.96]]]
    return cs.DawidSkeneModel(np.array(prior)), cs.read_votes(pd.DataFrame(results), format="wide")


def with_speed(table):
    """Against NUTS, whose own time on Catalina is nuts_speed.py's to give."""
    rates = table["ess_per_second"]
    speed = {"times as quick": table["seconds"]["nuts"] / table["seconds"]}
    speed["ESS per second, against NUTS"] = rates / rates["nuts"]
    return pd.DataFrame(speed).join(table.filter(["pareto_k", "accuracy", *ERRORS, "converged"]))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    data, how = cs.datasets.catalina(), {"methods": "all", "repeats": 3, "seed": 1}
    cs.YesNoModel().fit(data.votes, data.gold, draws=10)  # So that no run pays for imports.
    table = cs.compare_methods(cs.YesNoModel(), data.votes, data.gold, truth=data.truth, **how)
    show("Catalina", with_speed(table))
    show("Two tests", with_speed(cs.compare_methods(*two_tests(), **how)))
