"""CAVI beside crowd-kit on a million votes, and alone on ten million and on 56 classes.

Times run from a DataFrame, with its rows shuffled, to labels. Each size runs in a process of
its own, whose peak memory includes the DataFrame.
"""

import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from common import accuracy, crowd_kit, show, timed

import crowdstan as cs

MILLION = {"items": 200_000, "labelers": 2_000, "classes": 5}
OURS = ["DawidSkeneModel", "CrowdModel"]
# Sizes, copies and methods. Ten copies, each with its own items and labelers, are ten times the
# size and just as hard.
CASES = {
    "1M votes": (MILLION, 1, [*OURS, "crowd-kit"]),
    "10M votes": (MILLION, 10, OURS),
    "1,200 labelers, 56 classes": ({"items": 20_000, "labelers": 1_200, "classes": 56}, 1, OURS),
}


def write(sizes, copies, path):
    crowd = cs.simulate.crowd(**sizes, seed=2)
    votes = pd.concat(
        crowd.votes.assign(**{c: crowd.votes[c] * copies + copy for c in ("item", "labeler")})
        for copy in range(copies)
    )
    truth = crowd.truth.repeat(copies).reset_index(drop=True)
    pd.to_pickle((votes.sample(frac=1, random_state=1, ignore_index=True), truth), path)


def measure(name, path):
    votes, truth = pd.read_pickle(path)
    if name == "crowd-kit":
        probabilities = crowd_kit()
        labels, seconds = timed(lambda: probabilities(votes).idxmax(axis=1))
    else:
        model = getattr(cs, name)()
        repeats = 3 if len(votes) >= 1_000_000 else 1
        labels, seconds = timed(lambda: model.fit(votes, method="cavi").labels["label"], repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux gives kilobytes.
    return {"seconds": seconds, "accuracy": accuracy(labels, truth), "peak GB": peak}


def reading(path):
    votes, rows = pd.read_pickle(path)[0], {}
    named = votes.assign(**{column: column + votes[column].astype(str) for column in votes})
    for ids, table in (("integer ids", votes), ("text ids", named)):
        table.to_csv(csv := path.with_suffix(".csv"), index=False)
        theirs = timed(lambda csv=csv: pd.read_csv(csv), 3)[1]
        ours = timed(lambda csv=csv: cs.read_votes(csv), 3)[1]
        rows[ids] = {"pandas.read_csv": theirs, "read_votes": ours, "ratio": ours / theirs}
    return rows


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "votes.pickle")
        for case, (sizes, copies, names) in CASES.items():
            apart(write, sizes, copies, path)
            show(case, pd.DataFrame({name: apart(measure, name, path) for name in names}).T, 4)
            if case == "10M votes":
                show("Reading 10M rows of CSV, in seconds", pd.DataFrame(apart(reading, path)).T)


if __name__ == "__main__":
    main()
