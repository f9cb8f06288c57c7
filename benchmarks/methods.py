"""NUTS beside every approximation, on Catalina and on a weakly identified problem."""

import warnings

import numpy as np
import pandas as pd
from common import show

import crowdstan as cs

ERRORS = ["mean_error", "sd_ratio", "pi_error", "pi_sd_ratio"]
SPEED = ["seconds", "seconds_sd", "ess_per_second", "pareto_k"]


def two_tests():
    """Stool and serology tests of 162 people, with Joseph, Gyorkos and Coupal's priors (1995)."""
    results = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [38, 2, 87, 35], axis=0)
    prior = [[[71.25, 3.75], [13.31, 4.44]], [[4.1, 1.76], [5.49, 21.96]]]
    return cs.DawidSkeneModel(np.array(prior)), cs.read_votes(pd.DataFrame(results), format="wide")


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    data, how = cs.datasets.catalina(), {"methods": "all", "repeats": 3, "seed": 1}
    table = cs.compare_methods(cs.YesNoModel(), data.votes, data.gold, truth=data.truth, **how)
    show("Catalina", table[[*SPEED, "accuracy", *ERRORS, "converged"]])
    show("Two tests", cs.compare_methods(*two_tests(), **how)[[*SPEED, *ERRORS, "converged"]])
