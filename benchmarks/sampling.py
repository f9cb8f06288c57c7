"""Gibbs beside NUTS on a crowd of hundreds, and what the default method does on every set."""

import sys
import warnings

import pandas as pd
from common import public_sets, show

import crowdstan as cs


def measure(data, **options):
    fit = cs.CrowdModel().fit(data.votes, data.gold, seed=1, progress=False, **options)
    seconds, found = fit.timing.inference + fit.timing.postprocess, fit.diagnostics
    row = {"method": fit.method, "seconds": seconds, "R-hat": found.max_rhat, "ESS": found.min_ess}
    return row | {"ESS per second": found.min_ess and found.min_ess / seconds}


def beside_nuts():
    data = cs.datasets.truth_inference("CF")
    rows = [measure(data, method="gibbs"), measure(data, method="nuts", warmup=150, draws=150)]
    show("CF, with a short run of NUTS", rows)


def default_method():
    rows = {"Catalina": measure(cs.datasets.catalina())}
    for name, data in public_sets().items():
        if name in sys.argv or not sys.argv[2:]:
            rows[name] = measure(data)
            print(name, rows[name], flush=True)
    show("The default method", pd.DataFrame(rows.values(), rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    cs.CrowdModel().fit(cs.simulate.crowd().votes, method="gibbs", draws=10)  # Numba compiles.
    for table in (beside_nuts, default_method):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
