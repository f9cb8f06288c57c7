"""CAVI beside crowd-kit on a million votes, with many classes or labelers, and end to end.

Times run from a DataFrame, with its rows shuffled, to labels. Each size runs in a process of
its own, whose peak memory includes the DataFrame. With a number as its argument, this only
runs the command on that many million votes.
"""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from common import accuracy, crowd_kit, quietly, show, timed
from pyarrow import csv

import crowdstan as cs

MILLION = {"items": 200_000, "labelers": 2_000, "classes": 5}
OURS = ["DawidSkeneModel", "CrowdModel"]
CASES = {
    "1M votes": (MILLION, [*OURS, "crowd-kit"]),
    "1M votes, by labelers who know or guess": (MILLION, [*OURS, "crowd-kit"]),
    "100,000 votes, 60 classes": ({"items": 20_000, "labelers": 2_000, "classes": 60}, OURS),
    "100,000 votes, 100 classes": ({"items": 20_000, "labelers": 2_000, "classes": 100}, OURS),
    "100,000 votes, 50,000 labelers": ({"items": 20_000, "labelers": 50_000, "classes": 5}, OURS),
}


def write(sizes, guessing, path):
    crowd, rng = cs.simulate.crowd(**sizes, seed=2), np.random.default_rng(2)
    votes = crowd.votes.sample(frac=1, random_state=1, ignore_index=True)
    if guessing:
        knows = rng.random(len(votes)) < rng.beta(3, 2, sizes["labelers"])[votes["labeler"]]
        guesses = rng.integers(sizes["classes"], size=len(votes))
        votes["label"] = np.where(knows, crowd.truth[votes["item"]], guesses)
    pd.to_pickle((votes, crowd.truth), path)


def peak_gb(who):
    return resource.getrusage(who).ru_maxrss / 1e6  # Linux gives kilobytes.


def measure(name, path):
    votes, truth = pd.read_pickle(path)
    if name == "crowd-kit":
        probabilities = crowd_kit()
        labels, seconds = timed(lambda: probabilities(votes).idxmax(axis=1))
    else:
        fit, repeats = getattr(cs, name)().fit, 3 if len(votes) >= 1_000_000 else 1
        labels, seconds = timed(lambda: quietly(fit, votes, method="cavi").labels["label"], repeats)
    peak = peak_gb(resource.RUSAGE_SELF)
    return {"seconds": seconds, "accuracy": accuracy(labels, truth), "peak GB": peak}


def write_copies(millions, path):
    """Each copy has its own items and labelers, so the whole is just as hard as one."""
    votes = cs.simulate.crowd(**MILLION, seed=2).votes.sample(frac=1, random_state=1)
    with csv.CSVWriter(path, pa.schema(dict.fromkeys(votes, pa.int64()))) as writer:
        for copy in range(millions):
            own = votes.assign(**{c: votes[c] * millions + copy for c in ("item", "labeler")})
            writer.write(pa.table({name: own[name].to_numpy(np.int64) for name in own}))


def read_and_fit(path):
    votes, reading = timed(lambda: cs.read_votes(path))
    fitting = timed(lambda: quietly(cs.CrowdModel().fit, votes, method="cavi"))[1]
    return {"reading": reading, "fitting": fitting}


def command(path):
    run = [sys.executable, "-m", "crowdstan", "fit", path, "--method", "cavi", "--out", path.parent]
    seconds = timed(lambda: subprocess.run(run, check=True, stdout=subprocess.DEVNULL))[1]
    return {"whole command": seconds, "its peak GB": peak_gb(resource.RUSAGE_CHILDREN)}


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, millions = Path(folder, "votes"), int(sys.argv[1]) if sys.argv[1:] else 10
        for case, (sizes, names) in () if sys.argv[1:] else CASES.items():
            apart(write, sizes, "guess" in case, path)
            show(case, pd.DataFrame({name: apart(measure, name, path) for name in names}).T, 4)
        apart(write_copies, millions, path)
        row = apart(read_and_fit, path) | apart(command, path)
        show(f"crowdstan fit on {millions} million votes, in seconds", [row], 2)


if __name__ == "__main__":
    main()
