"""The reader for large files gives exactly what pandas' parser gives."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import rows_of
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import crowdstan as cs
from crowdstan._reading.files import delimited
from crowdstan._reading.files.sources import open_table
from crowdstan._reading.gold import read_gold

CELLS = {
    "integers": st.integers(0, 10**9).map(str) | st.integers(0, 12).map(str),
    "padded": st.integers(0, 999).map("{:03}".format),
    "numbers": st.sampled_from(["7", "07", "-7", "+7", "7.0", "0", "10", "1.5", "1.2E+18", ":"]),
    "names": st.text("ab1-", min_size=1, max_size=20),
    "untidy": st.sampled_from(["a", " a", "A ", "é", "e\u0301", "'=a", "", "['a']", "x" * 130]),
    "quoted": st.sampled_from(['"a"', "a", '"7"', '"a,b;c"', '""']),
    "broken": st.sampled_from(["a", '"', 'a"b', '"a""b"', '"a\nb"', ' "a"', "a\r", "\n", "a,b"]),
}


@st.composite
def files(draw):
    kinds = [draw(st.sampled_from(list(CELLS))) for _ in range(4)]
    header = draw(st.permutations(["item", "labeler", "label", "note"]))
    rows = draw(st.lists(st.tuples(*(CELLS[kind] for kind in kinds)), min_size=1, max_size=12))
    for empty in draw(st.lists(st.sampled_from([[""], [""] * 4]), max_size=3)):
        rows.insert(draw(st.integers(0, len(rows))), empty)
    separator, line_end = draw(st.sampled_from(",;\t")), draw(st.sampled_from(["\n", "\r\n"]))
    lines = line_end.join(separator.join(row) for row in [header, *rows])
    return lines + line_end * draw(st.integers(0, 2))


def outcome(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            votes = cs.read_votes(path)
        except cs.InputError as error:
            return str(error)
    names = [(list(index), index.dtype) for index in (votes.items, votes.labelers, votes.classes)]
    return rows_of(votes), names, [str(warning.message) for warning in caught]


@settings(max_examples=400)
@given(files())
def test_both_readers_give_the_same_votes_warnings_and_errors(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "either.csv"
    path.write_bytes(content.encode())
    expected = outcome(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_LARGE_BYTES", 0)
        assert outcome(path) == expected


@pytest.mark.parametrize("late", ["7", "007", "-0", "7.0", "99999999999999999999", "x", '"x, y"'])
@pytest.mark.parametrize("prefix", ["", "item-"])
def test_a_large_file_keeps_a_late_id_as_typed(tmp_path, prefix, late):
    rows = "".join(f'{prefix}{i},{i % 7},"a, note",{i % 2}\r\n' for i in range(100_000, 160_000))
    (path := tmp_path / "votes.csv").write_text(f"item,labeler,note,label\r\n{rows}\r\n{late},1,,1")
    assert open_table(path, "votes", needed=lambda _: ["item"]).headers == ["item"]  # By Arrow.
    expected = [(f"{prefix}159999", "0", "1"), (late.strip('"'), "1", "1")]
    assert rows_of(cs.read_votes(path))[-2:] == expected


def test_large_gold_files_and_exports_are_read_whole(tmp_path):
    path, items = tmp_path / "table.csv", [f"image-{i:09}" for i in range(70_000)]
    pd.DataFrame({"item": items, "label": "cat"}).to_csv(path, index=False)
    assert read_gold(path).to_dict() == dict.fromkeys(items, "cat")
    export = {"HITId": items, "WorkerId": "w", "Answer.kind": "cat", "item": 1, "label": "dog"}
    pd.DataFrame(export).to_csv(path, index=False)
    assert rows_of(cs.read_votes(path)) == [(item, "w", "cat") for item in items]


def test_a_stray_quote_doesnt_hide_a_later_one_that_is_never_closed(tmp_path):
    rows = [f"{i},w{i % 7},{i % 2},a note" for i in range(80_000)]
    rows[5] = '5,w5,1,a 12" record'
    rows[-9] = '79991,w2,1,"never closed'
    (path := tmp_path / "votes.csv").write_text("\n".join(["item,labeler,label,note", *rows]))
    with pytest.raises(cs.InputError, match="close every quote"):
        cs.read_votes(path)


def test_a_large_parquet_file_reads_as_its_table_does(tmp_path):
    rows = np.arange(60_000)
    table = pd.DataFrame(
        {"item": 2**60 + rows // 3, "labeler": np.array(["p ", "q", "r"])[rows % 3]}
    )
    table = table.astype({"item": "Int64"}).assign(label=np.array(["a", "B", "b", None])[rows % 4])
    table.loc[3, "item"] = None
    table.to_parquet(tmp_path / "votes.parquet")
    parquet.write_table(pa.table(table).replace_schema_metadata(), tmp_path / "plain.parquet")
    with warnings.catch_warnings(action="ignore"):
        expected = rows_of(cs.read_votes(table))
        assert all(rows_of(cs.read_votes(path)) == expected for path in tmp_path.iterdir())
