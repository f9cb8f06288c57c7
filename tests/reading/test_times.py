"""When each vote was cast."""

import json
import warnings

import pandas as pd
import pytest

import crowdstan as cs

VOTES = pd.DataFrame({"item": [1, 1, 2], "labeler": list("pqp"), "label": list("aab")})
TIMES = pd.to_datetime(["2026-03-02 18:15", "2026-03-13 09:00", None]).as_unit("ns")


def times_in(source, **options):
    with warnings.catch_warnings(action="error"):
        return cs.read_votes(source, **options).to_frame().get("time", pd.Series()).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["2026-03-02T19:15:00+01:00", "2026-03-13 09:00", ""],
        ["02/03/2026 18:15", "13/03/2026 09:00", ""],
        ["2026-03-02 18:15", "13.03.2026 09:00", ""],
        ["2026/03/02 8:15:00 PM GMT+2", "2026/03/13 3:30:00 AM GMT-5:30", ""],
        ["Mon Mar 02 2026 19:15:00 GMT+0100 (CET)", "2026-03-13 19:00 UTC+10", ""],
        ["3/2/2026 18:15", "3/13/2026 9:00", ""],
        ["2026/03/02 18:15", "2026/03/13 09:00", ""],
        [1772475300, 1773392400, None],
        [1772475300000, 1773392400000, None],
        TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo"),
    ],
)
def test_times_are_read_in_utc(cells, tmp_path):
    table = VOTES.assign(Timestamp=cells)
    table.to_csv(tmp_path / "votes.csv", index=False)
    assert times_in(table) == times_in(tmp_path / "votes.csv") == TIMES.tolist()
    assert times_in(table, columns={"time": None}) == []


@pytest.mark.parametrize(
    "cells",
    [
        ["02/03/2026", "04/03/2026", "05/03/2026"],
        ["10:15", "10:16", "10:17"],
        [3.5, 12.0, 7.1],
        ["noon", "late", ""],
        [[1], [2], {"a": 3}],
        [None] * 3,
        ["9999-01-01"] * 3,
    ],
)
def test_what_is_no_time_stops_nothing(cells):
    assert times_in(VOTES.assign(time=cells)) == []
    assert times_in(VOTES.assign(time=cells, date=TIMES)) == TIMES.tolist()
    with pytest.warns(cs.CrowdstanWarning, match="can't be read as times"):
        assert len(cs.read_votes(VOTES.assign(when=cells), columns={"time": "when"})) == 3


EXPORTS = [
    {"HITId": 1, "WorkerId": "p", "Answer.x": "a", "SubmitTime": "Mon Mar 02 10:15:00 PST 2026"},
    {"_unit_id": 1, "_worker_id": "p", "x": "a", "_created_at": "3/2/2026 18:15:00"},
    {"_input_hash": 1, "label": "a", "answer": "accept", "_timestamp": 1772475300},
    {"id": 1, "annotation_id": 1, "annotator": 1, "x": "a", "created_at": "2026-03-02T18:15:00Z"},
    {
        "INPUT:x": 1,
        "OUTPUT:y": "a",
        "ASSIGNMENT:worker_id": "p",
        "ASSIGNMENT:submitted": "2026-03-02T18:15:00.000",
    },
    {
        "subject_ids": 1,
        "user_name": "p",
        "annotations": '[{"task": "T0", "value": "a"}]',
        "created_at": "2026-03-02 18:15:00 UTC",
    },
    {
        "id": 1,
        "annotations": [
            {
                "created_at": "2026-03-02T18:15:00.000000Z",
                "result": [{"type": "choices", "from_name": "x", "value": {"choices": ["a"]}}],
            }
        ],
    },
]


@pytest.mark.parametrize("record", EXPORTS)
def test_exports_give_their_times(record, tmp_path):
    (tmp_path / "export").write_text(json.dumps([record]))
    assert times_in(tmp_path / "export") == [TIMES[0]]


def test_times_survive_joining_and_saving(tmp_path):
    votes = cs.read_votes([VOTES[:2].assign(time=TIMES[:2]), VOTES[2:]])
    cs.CrowdModel().fit(votes, method="cavi").save(tmp_path / "fit.nc")
    assert times_in(cs.load(tmp_path / "fit.nc").votes) == TIMES.tolist()
