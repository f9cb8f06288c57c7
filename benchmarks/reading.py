"""The time to read votes from each kind of file, beside pandas' own reader of that file.

Usage: python benchmarks/reading.py [KIND ...]
"""

import itertools
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import crowdstan as cs

KINDS = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    "json": (partial(pd.DataFrame.to_json, orient="records"), pd.read_json),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "xlsx": (partial(pd.DataFrame.to_excel, index=False), pd.read_excel),
}


def table(size: int, ids: str) -> pd.DataFrame:
    rows = np.arange(size)
    label = np.random.default_rng(0).choice(["cat", "dog", "bird"], size)
    votes = pd.DataFrame(
        {"item": rows // 5, "labeler": (rows // 5 * 7 + rows % 5) % 500, "label": label}
    )
    if ids == "text":
        return votes.assign(
            item="img-" + votes["item"].astype(str), labeler="w" + votes["labeler"].astype(str)
        )
    return votes


def main(kinds: list[str]) -> None:
    print("kind, ids, votes: seconds for pandas, seconds for crowdstan, ratio")
    with tempfile.TemporaryDirectory() as folder:
        for kind, ids, size in itertools.product(kinds, ("numbers", "text"), (10**5, 10**6)):
            write, read = KINDS[kind]
            write(table(size, ids), path := Path(folder, f"votes.{kind}"))
            runs = 5 if kind in ("csv", "parquet") else 1
            theirs, ours = (
                min(timeit.repeat(partial(f, path), number=1, repeat=runs))
                for f in (read, cs.read_votes)
            )
            print(
                f"{kind}, {ids}, {size:,}: {theirs:.3f}, {ours:.3f}, {ours / theirs:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or list(KINDS))
