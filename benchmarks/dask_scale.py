"""The recipe of docs/scale.md on 200 million votes, and what sampling costs at 10 million.

One crowd of 5,000 labelers votes five times on each item, a million votes to a file. A number as
the argument sets the millions of the large run.
"""

import resource
import sys
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import quietly, show, timed
from distributed import Client

import crowdstan as cs

LABELERS, CLASSES, PER_ITEM, ITEMS_PER_FILE = 5_000, 5, 5, 200_000
SAMPLE_MILLIONS = 2


def write(number, folder, parameters):
    """An item's name ends in its true class, so no truth needs to be kept."""
    rng = np.random.default_rng(number)
    true = rng.choice(CLASSES, ITEMS_PER_FILE, p=parameters["pi"])
    item = (number * ITEMS_PER_FILE + np.arange(ITEMS_PER_FILE)) * CLASSES + true
    steps = rng.integers(1, LABELERS // PER_ITEM, (ITEMS_PER_FILE, PER_ITEM)).cumsum(axis=1)
    labeler = (steps + rng.integers(LABELERS, size=(ITEMS_PER_FILE, 1))) % LABELERS
    chances = parameters["confusion"].cumsum(axis=2)[labeler, true[:, None], :-1]
    label = (rng.random((*labeler.shape, 1)) > chances).sum(axis=2)
    columns = {"item": item.repeat(PER_ITEM), "labeler": labeler.ravel(), "label": label.ravel()}
    pd.DataFrame(columns).to_parquet(Path(folder, f"{number}.parquet"))


def right(labels):
    return labels["label"] == labels.index % CLASSES


def sampled(part, one_in):
    return part[pd.util.hash_pandas_object(part["item"], index=False) % one_in == 0]


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux gives kilobytes.


def recipe(client, millions, folder):
    parameters = cs.simulate.crowd(LABELERS * 4, LABELERS, CLASSES, seed=2).parameters
    assert len(parameters["confusion"]) == LABELERS
    (folder / "votes").mkdir(parents=True)
    for number in range(millions):
        write(number, folder / "votes", parameters)
    votes = dd.read_parquet(folder / "votes", split_row_groups=False)

    def fit_a_sample():
        sample = votes.map_partitions(sampled, millions // SAMPLE_MILLIONS).compute()
        return quietly(cs.CrowdModel().fit, sample, method="cavi")

    fit, fitting = timed(fit_a_sample)
    shared = client.scatter(fit, broadcast=True, hash=False)
    labels = votes.map_partitions(lambda part, fit: fit.predict(part), shared, meta=fit.labels[:0])
    labelling = timed(lambda: labels.to_parquet(folder / "labels"))[1]
    hits = dd.read_parquet(folder / "labels").map_partitions(right, meta=(None, bool))
    assert len(hits) == millions * ITEMS_PER_FILE
    row = {"sampling and fitting": fitting, "labelling": labelling}
    return row | {"accuracy": hits.mean().compute(), "worker GB": max(client.run(peak_gb).values())}


def main():
    large = int(sys.argv[1]) if sys.argv[1:] else 200
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with tempfile.TemporaryDirectory() as name, Client(**cluster) as client:
        rows = {f"{n} million, by Dask": recipe(client, n, Path(name, str(n))) for n in (10, large)}
        votes = pd.read_parquet(Path(name, "10", "votes"))
    fit, seconds = timed(lambda: quietly(cs.CrowdModel().fit, votes, method="cavi"))
    whole = {"sampling and fitting": seconds, "accuracy": right(fit.labels).mean()}
    show("Seconds and accuracy", pd.DataFrame(rows | {"10 million, in one fit": whole}).T, 4)


if __name__ == "__main__":
    main()
