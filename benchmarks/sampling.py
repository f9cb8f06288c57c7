"""Speed beside an earlier commit's, and what the default method does on every set.

The first table needs a clone with its history. Arguments choose tables, and then sets.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from common import public_sets, show, timed

import crowdstan as cs

ROOT = Path(__file__).parents[1]
EARLIER = "06f88d6"
TURNS = 3


def measure(data, seed=1, **options):
    fit = cs.CrowdModel().fit(data.votes, data.gold, seed=seed, progress=False, **options)
    seconds, found = fit.timing.inference + fit.timing.postprocess, fit.diagnostics
    row = {"method": fit.method, "seconds": seconds, "R-hat": found.max_rhat, "ESS": found.min_ess}
    return row | {"accuracy": fit.evaluate(data.truth).accuracy}


def verdict(data):
    audit = data.truth.sample(200, random_state=0).to_frame("label").assign(weight=1)
    return cs.CrowdModel().fit(data.votes, audit, method="cavi").verdict


def command():
    with tempfile.TemporaryDirectory() as folder:
        words = ["fit", ROOT / "data/votes.csv", "--seed", "1", "--out", folder]
        subprocess.run([sys.executable, "-m", "crowdstan", *words], capture_output=True, check=True)


def stan_rates():
    arena = cs.datasets.arena()
    jobs = {
        n: (cs.CrowdModel(), cs.datasets.truth_inference(n).votes, None) for n in ("rte", "dog")
    }
    jobs["arena"] = cs.RankingModel(), arena.votes, arena.truth.sample(300, random_state=0)
    found = {}
    for (name, (model, votes, gold)), method in product(jobs.items(), ("nuts", "advi")):
        runs = []
        # The least ESS of a crowd's thousands of series varies severalfold with the seed.
        for seed in (1,) if name == "arena" else range(1, 6):
            how = {"method": method, "seed": seed, "progress": False}
            fit, seconds = timed(partial(model.fit, votes, gold, **how))
            row = {"ESS": fit.diagnostics.min_ess or 1, "R-hat": fit.diagnostics.max_rhat}
            runs.append(row | {"seconds": seconds - fit.timing.compile})
        summary = pd.DataFrame(runs, dtype=float).agg(
            {"ESS": "mean", "R-hat": "max", "seconds": "mean"}
        )
        found[f"{name}, {method}"] = summary.to_dict()
    return found


def quick_rates():
    found = {}
    million = cs.simulate.crowd(200_000, 2000, 5, seed=2).votes.sample(frac=1, random_state=1)
    seconds = timed(lambda: cs.CrowdModel().fit(million, method="cavi").labels, 7)[1]
    found["a million votes, cavi"] = {"ESS": 1, "seconds": seconds}
    for name in ("rte", "dog", "web"):
        seconds = timed(partial(verdict, cs.datasets.truth_inference(name)), 7)[1]
        found[f"{name}, to the verdict"] = {"ESS": 1, "seconds": seconds}
    found["crowdstan fit"] = {"ESS": 1, "seconds": timed(command, 5)[1]}
    return found


def rates_of(part, source):
    """In a process of its own, so that it can run on another commit's package."""
    variables = os.environ | {"PYTHONPATH": str(source / "src")}
    printed = subprocess.check_output([sys.executable, __file__, part.__name__], env=variables)
    return pd.DataFrame(json.loads(printed)).T.astype(float)


def beside_earlier():
    runs = {EARLIER: [], "now": []}
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", EARLIER], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        # The commits take turns, since the machine's pace drifts.
        for part in (stan_rates, *[quick_rates] * TURNS):
            for name, source in {EARLIER: Path(folder), "now": ROOT}.items():
                runs[name].append(rates_of(part, source))
    tables = {}
    for name, found in runs.items():
        table = pd.concat(found).groupby(level=0, sort=False).median()
        tables[name] = table.assign(rate=table["ESS"] / table["seconds"])
    tables["gain"] = tables["now"][["rate"]] / tables[EARLIER][["rate"]]
    show("The smallest ESS per second, or else fits per second", pd.concat(tables, axis=1), 3)


def default_method():
    rows = {"Catalina": measure(cs.datasets.catalina())}
    for name, data in public_sets().items():
        if name in sys.argv or not sys.argv[2:]:
            rows[name] = measure(data)
            rows[name]["by CAVI"] = measure(data, method="cavi")["accuracy"]
    table = pd.DataFrame(rows.values(), rows)
    show("The default method", table.assign(ratio=table["seconds"] / table["seconds"]["Catalina"]))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    cs.CrowdModel().fit(cs.simulate.crowd().votes, method="gibbs", draws=10)  # Numba compiles.
    for part in (stan_rates, quick_rates):
        if part.__name__ in sys.argv:
            print(json.dumps(part()))
    for table in (beside_earlier, default_method):
        if table.__name__ in (sys.argv[1:] or ["beside_earlier", "default_method"]):
            table()
