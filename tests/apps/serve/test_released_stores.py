"""The stores of every release open in the server, and their links go on working."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pandas as pd
import pytest
from serving import Server, client

import crowdstan as cs

FIXTURES = Path(__file__).parents[2] / "fixtures"
ITEMS = pd.DataFrame(
    {"item": [f"item-{n}" for n in range(6)], "text": [f"Text {n}" for n in range(6)]}
)
PAIRS = pd.DataFrame(
    {"item": range(4), "question": "Which is right?", "left": "old", "right": "new"}
)
PAIRS = PAIRS.assign(left_text="  x = 1\n  y = 2\n", right_text="x = 3")
LABELING = ITEMS, ["--classes", "cat", "dog"], cs.read_votes, "no"


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
@pytest.mark.parametrize(
    ("name", "table", "flags", "read", "answer"),
    [
        *((f"store-{version}/votes.sqlite", *LABELING) for version in (1, 2, 3)),
        ("store-3/comparisons.sqlite", PAIRS, [], cs.read_pairs, "tie"),
    ],
)
def test_old_links_take_a_further_answer(tmp_path, name, table, flags, read, answer):
    path = shutil.copy(FIXTURES / name, tmp_path / "votes.sqlite")
    table.to_csv(tmp_path / "table.csv", index=False)
    before = read(path).to_frame()
    with contextlib.closing(sqlite3.connect(path)) as old:
        tokens = dict(old.execute("select name, token from labelers"))
        owner = json.loads(
            *old.execute("select value from settings where name = 'owner'").fetchone()
        )
    with Server(tmp_path, "table.csv", *flags) as server, client() as http:
        assert server.owner.endswith(f"/o/{owner}")
        link = server.owner.replace(f"/o/{owner}", f"/l/{tokens['q']}")
        question = http.get(f"{link}/questions").json()["questions"][0]["id"]
        http.post(
            f"{link}/answer", json={"question": question, "answer": answer}
        ).raise_for_status()
    after = read(path).to_frame()
    assert len(after) == len(before) + 1 and len(after.merge(before.drop_duplicates())) == len(
        before
    )
