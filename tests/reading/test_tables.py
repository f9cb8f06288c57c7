"""Files as people save them give what the clean file gives."""

import gzip
import io
import json
import unicodedata
import warnings

import openpyxl
import pandas as pd
import pytest
from helpers import full_votes, rows_of
from hypothesis import given, settings
from hypothesis import strategies as st

import crowdstan as cs
from crowdstan._reading.gold import read_gold
from crowdstan._reading.side.features import read_features
from crowdstan._support.files import csv_text

CLEAN = {
    "yes-no": (
        "item,labeler,question,answer\n"
        "007,zoë,café,yes\n7,NA,thé,no\n1234567890123456789,NA,café,no\n"
    ),
    "full": "item,labeler,label\n007,zoë,café\n7,NA,thé\n1234567890123456789,None,café\n",
    "gold": "item,label\n007,café\n7,thé\n1234567890123456789,café\n",
}


def cells(text):
    return [line.split(",") for line in text.splitlines()]


def workbook(text, **other_sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in [["Results"], [], *cells(text)]:
        book.active.append(row)
    for title, rows in other_sheets.items():
        book.create_sheet(title)
        for row in rows:
            book[title].append(row)
    book.save(data)
    return data.getvalue()


def with_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def records(text):
    header, *rows = cells(text)
    return [dict(zip(header, row, strict=True)) for row in rows]


VARIANTS = {
    **{f"separator {s!r}": lambda t, s=s: t.replace(",", s) for s in (";", "\t", "|", ", ", " ; ")},
    **{
        e: lambda t, e=e: t.encode(e)
        for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
    },
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "gzip": lambda t: gzip.compress(t.encode()),
    "title rows": lambda t: "Labels by item, second round\nexported 2024-01-01;;\n\n" + t,
    "sep line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "empty rows": lambda t: "\n" + t.replace("\n", "\n\n,\n"),
    "trailing separators": lambda t: t.replace("\n", ",,\n"),
    "quoted": lambda t: "\n".join('"' + '","'.join(row) + '"' for row in cells(t)),
    "extra columns": lambda t: "\n".join(
        f'{n or "id"},{line},"note, {n}"' for n, line in enumerate(t.splitlines())
    ),
    "loud header": with_header(lambda h: " " + h.upper().replace(",", " , ")),
    "synonyms": with_header(lambda h: h.replace("item", "Task ID").replace("labeler", "worker_id")),
    "json lines": lambda t: "\n".join(map(json.dumps, records(t))),
    "json list": lambda t: json.dumps(records(t), indent=2),
    "xlsx": lambda t: workbook(t, notes=[["Read me", "first"]]),
    "parquet": lambda t: pd.DataFrame(records(t)).to_parquet(),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("kind", CLEAN)
def test_variants_read_as_the_clean_file(saved, kind, variant):
    path = saved(VARIANTS[variant](CLEAN[kind]))
    found = list(read_gold(path).items()) if kind == "gold" else rows_of(cs.read_votes(path))
    answers = {"yes": True, "no": False}
    assert found == [
        tuple(answers.get(cell, cell) for cell in row) for row in cells(CLEAN[kind])[1:]
    ]


@pytest.mark.parametrize(
    "words", ["YES No", "y n", "True FALSE", "t f", "1 0", "1.0 0.0", "accept Reject"]
)
def test_answers(saved, words):
    yes, no = words.split()
    votes = cs.read_votes(saved(f"item,labeler,question,answer\n1,p,a,{yes}\n1,p,b,{no}\n"))
    assert votes.to_frame()["answer"].tolist() == [True, False]


def test_rows_without_an_answer_are_counted(saved):
    path = saved("item,labeler,question,answer\n1,p,a,yes\n2,p,b,\n3,p,c,skip\n4,q,d,Ignore\n")
    with pytest.warns(cs.CrowdstanWarning, match=r"3 rows \(no answer\)"):
        votes = cs.read_votes(path)
    assert rows_of(votes) == [("1", "p", "a", True)]
    assert repr(votes).splitlines() == [
        "1 vote (1 yes/no, 0 full) on 1 item by 1 labeler",
        "1 class: 'a'",
        "votes per item: 1 to 1, median 1",
        "dropped: 3 rows (no answer)",
    ]


def test_skip_is_a_class_only_where_listed():
    votes = full_votes([(1, "p", "skip"), (2, "p", "read")])
    assert len(cs.read_votes(votes, classes=["read", "skip"])) == 2
    with pytest.warns(cs.CrowdstanWarning, match="no answer"):
        assert len(cs.read_votes(votes)) == 1


def test_spellings_of_a_class_merge_into_the_commonest():
    labels = ["Café", "Café", " café ", unicodedata.normalize("NFD", "CAFÉ"), "thé"]
    with pytest.warns(cs.CrowdstanWarning, match="merged 2 names"):
        votes = cs.read_votes(full_votes([(i, "p", label) for i, label in enumerate(labels)]))
    assert list(votes.classes) == ["Café", "thé"]


@pytest.mark.parametrize("kind", CLEAN)
def test_joined_files_dont_make_the_header_a_class(saved, kind):
    with pytest.warns(cs.CrowdstanWarning, match="left out"):
        found = (read_gold if kind == "gold" else cs.read_votes)(saved(CLEAN[kind] * 2))
    assert len(found) == 3


@pytest.mark.parametrize(
    "gold", ["item,label\n1,1\n", "item,label\n1.0,1.0\n", "Task,Truth\n1,1\n"]
)
@pytest.mark.parametrize("dtype", [int, float, "Int64", str])
def test_ids_match_across_types(saved, gold, dtype):
    votes = full_votes([(1, 5, 0), (2, 5, 1)]).astype(dtype)
    labels = cs.CrowdModel().fit(votes, saved(gold), method="cavi").labels
    assert labels["is_gold"].tolist() == [True, False]
    assert labels.index[0] == labels["label"].iloc[0] == ("1" if dtype is str else 1)


@pytest.mark.parametrize(
    "late", ["7", "007", "+7", "-0", "7.0", "1e3", "0x7", "99999999999999999999", "x"]
)
def test_a_large_file_of_integers_keeps_a_late_id_as_typed(saved, late):
    rows = "".join(f"{i},{i % 7},{i % 2}\n" for i in range(100_000, 200_000))
    votes = cs.read_votes(saved(f"item,labeler,label\n{rows}{late},1,1\n"))
    assert rows_of(votes)[-2:] == [("199999", "2", "1"), (late, "1", "1")]


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
@pytest.mark.parametrize(
    ("repeats", "kept"), [("unique", "ab"), ("all", "aab"), ("first", "a"), ("last", "b")]
)
def test_repeats(repeats, kept):
    votes = cs.read_votes(full_votes([(1, "p", label) for label in "aab"]), repeats=repeats)
    assert "".join(votes.to_frame()["label"]) == kept
    assert sum(votes.dropped.values()) == 3 - len(kept)


def test_one_table_holds_both_kinds(saved):
    path = saved("item,labeler,question,answer,label\n1,p,a,no,\n1,q,,,b\n")
    frame = cs.read_votes(path).to_frame()
    assert frame[["question", "label"]].to_numpy().tolist() == [["a", None], [None, "b"]]
    pd.testing.assert_frame_equal(cs.read_votes(frame).to_frame(), frame)


def test_wide_tables(saved):
    expected = [("x", "p", "a"), ("x", "q", "b"), ("y", "q", "a")]
    frame = pd.DataFrame({"p": ["a", None], "q": ["b", "a"]}, ["x", "y"])
    assert rows_of(cs.read_votes(frame, format="wide")) == expected
    for corner in ("", "item", "photo"):
        path = saved(f"Round 1\n{corner},p,q\nx,a,b\ny,,a\n")
        assert rows_of(cs.read_votes(path, format="wide")) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("item,labeler,label\n", {}, "no votes"),
        ("1,p,a\n2,p,b\n", {}, "no item column"),
        ("item,p,q\n1,a,b\n", {}, "format='wide'"),
        ("item,task,labeler,label\n1,2,p,a\n", {}, "'item', 'task' could each be the item"),
        ("item,labeler,label,label\n1,p,a,b\n", {}, "could each be the label"),
        ("item,labeler,label\n1,p,a\n", {"columns": {"item": "photo"}}, "names 'photo'"),
        ("item,labeler,label\n1,p,a\n", {"columns": {"items": "item"}}, "Did you mean 'item'"),
        ("item,labeler,label\n1,p,a\n", {"classes": ["b", "c"]}, "name 'a', but"),
        ("item,labeler,label\n1,p,a\n", {"format": "mturk"}, "holds no votes"),
        ("item,labeler,label\n1,p,a\n", {"question": "q"}, "doesn't apply"),
        ("Title\nitem,labeler,label\n1,p,a\n\n2,,b\n", {}, "row 5: the labeler is empty"),
        ("item,labeler,label\n1,p,a\n2,p,a,b\n", {}, "row 3: it has more cells"),
        ("item,labeler,label\n" + "1,p,a\n" * 99 + "2,p,a,b\n", {}, "line 101"),
        ('item,labeler,label\n1,p,"a\n2,p,b\n', {}, "close every quote"),
        ("item,labeler,label\n1,p,\"['a', 'b']\"\n", {}, "row 2: column 'label' holds a list"),
        ("item,labeler,label\n1,p,a\n1,p,b\n", {"repeats": "error"}, "row 3: this labeler has"),
        ("item,labeler,question,answer\n1,p,,yes\n", {}, "has no question"),
        ("item,labeler,question,answer,label\n1,p,a,yes,b\n", {}, "both a yes/no answer"),
        (
            "item,labeler,label\n" + "".join(f"1,p,{i}\n" for i in range(5000)),
            {},
            "If it holds ids",
        ),
        (gzip.compress(b"item,labeler,label\n")[:-6], {}, "damaged gzip"),
        (b"\xd0\xcf\x11\xe0\0\0", {}, "old or an encrypted Excel"),
        ('{"item": 1,\n', {}, "isn't valid JSON"),
        (workbook(CLEAN["full"], again=cells(CLEAN["full"])), {}, "sheets 'Sheet', 'again'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_ambiguity_and_damage_get_a_message(saved, content, options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.read_votes(saved(content), **options)


def test_columns_settles_a_choice(saved):
    path = saved("item,task,labeler,verdict\n1,2,p,a\n")
    votes = cs.read_votes(path, columns={"item": "Task", "label": "verdict"})
    assert rows_of(votes) == [("2", "p", "a")]


def test_gold_in_other_classes_is_fine_once_they_are_listed():
    votes = cs.read_votes(full_votes([(1, "p", "a"), (2, "p", "b")]), classes=list("abxy"))
    assert cs.CrowdModel().fit(votes, {1: "x", 3: "y"}, method="cavi").labels["label"][3] == "y"


def test_gold_that_shares_no_item_warns():
    with pytest.warns(cs.CrowdstanWarning, match="No gold item has a vote"):
        cs.CrowdModel().fit(full_votes([(1, "p", "a"), (2, "p", "b")]), {"01": "a"}, method="cavi")


def test_formulas_are_written_dead_and_read_back_unchanged(saved):
    names = ["=1+1", "@x", "-1", "+a", "-2+3", "'=x", "'plain", "-1.5e3"]
    text = csv_text(full_votes([(name, name, name) for name in names]))
    written = [line.split(",")[0] for line in text.splitlines()[1:]]
    assert written == ["'=1+1", "'@x", "-1", "'+a", "'-2+3", "''=x", "'plain", "-1.5e3"]
    assert rows_of(cs.read_votes(saved(text))) == [(name, name, name) for name in names]


PIECES = [
    *(
        word.encode()
        for word in ("item", "labeler", "label", "question", "answer", "yes", "é", "1")
    ),
    *(bytes([byte]) for byte in b',,,;\t\n\n\r"{}[]:\0\xff '),
    *(b"PK\x03\x04", b"PAR1", b"\x1f\x8b", b"\xff\xfe", b"\xef\xbb\xbf", b'{"annotations":'),
    *(b"item,labeler,label\n", b"item,labeler,question,answer\n", b"1,p,a\n", b'{"item":1}'),
]


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
@settings(max_examples=400)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join))
def test_arbitrary_bytes_give_a_result_or_an_input_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "arbitrary"
    path.write_bytes(content)
    for read, fewest in (
        (cs.read_votes, 1),
        (lambda p: cs.read_votes(p, format="wide"), 1),
        (read_gold, 0),
        (read_features, 1),
    ):
        try:
            assert len(read(path)) >= fewest
        except cs.InputError as error:
            assert "arbitrary" in str(error)


@pytest.mark.parametrize("ending", ["", "\n", ' "x, y",p,a\n', '"x\ny",p,a\n', " item5 ,q,b\n"])
def test_a_large_file_of_text_reads_as_the_same_dataframe(saved, ending):
    rows = "".join(f"item{i},w{i % 7},c{i % 2}\n" for i in range(80_000))
    path = saved(f"item,labeler,label\n{rows}{ending}")
    with warnings.catch_warnings(action="ignore"):
        expected = cs.read_votes(pd.read_csv(path, dtype=object, skipinitialspace=True))
        found = cs.read_votes(path)
    assert rows_of(found) == rows_of(expected) and list(found.items) == list(expected.items)


@pytest.mark.filterwarnings("ignore:.*merged")
def test_wide_letters_and_hard_spaces_are_the_same_name():
    votes = cs.read_votes(full_votes([(1, "w 1", "big cat"), (2, "w\xa01", "ｂｉｇ\xa0 cat")]))
    assert (len(votes.labelers), len(votes.classes)) == (1, 1)


@pytest.mark.parametrize(
    ("content", "read", "message"),
    [
        ("item,labeler,label\n1,p,cat\n2,p,Cat.\n", cs.read_votes, "only in its punctuation"),
        ("item,labeler,label\n1.23E+18,p,cat\n", cs.read_votes, "rounded long ids"),
        ("item,p,q\n1,cat,NA\n", lambda path: cs.read_votes(path, format="wide"), "'NA' count"),
        ("item,label\n", read_gold, "holds no labels"),
    ],
)
def test_likely_slips_are_pointed_out(saved, content, read, message):
    with pytest.warns(cs.CrowdstanWarning, match=message):
        read(saved(content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("label", ["€5", "œuf", "Ã", "“x”"])
def test_a_short_odd_label_is_never_taken_for_another_encoding(tmp_path, encoding, label):
    (path := tmp_path / "votes.csv").write_bytes(
        f"item,labeler,label\n1,p,{label}\n".encode(encoding)
    )
    assert cs.read_votes(path).classes.tolist() == [label]


RATED_AGAIN = full_votes(
    [(i, "p", "ab"[(i + (n == 2 and i % 4 == 0)) % 2]) for i in range(12) for n in range(3)]
)


def test_by_default_every_rating_counts_whatever_its_value():
    assert len(cs.read_votes(RATED_AGAIN)) == 36


@pytest.mark.parametrize("how", ["twice", "sorted", "then a longer one"])
@pytest.mark.parametrize("table", [RATED_AGAIN, RATED_AGAIN[::3]], ids=["rated again", "once"])
def test_by_default_an_export_that_was_joined_twice_counts_once(table, how):
    joined = pd.concat([table[:11] if how == "then a longer one" else table, table])
    with pytest.warns(cs.CrowdstanWarning, match="repeated vote"):
        votes = cs.read_votes(joined.sort_values("item") if how == "sorted" else joined)
    assert sorted(rows_of(votes)) == sorted(table.itertuples(index=False, name=None))


def test_a_planner_keeps_a_second_round_of_ratings_but_not_a_batch_recorded_twice():
    planner = cs.Planner(cs.CrowdModel(), RATED_AGAIN[::3])
    planner.record(RATED_AGAIN[2::3])
    with pytest.warns(cs.CrowdstanWarning, match="recorded already"):
        planner.record(RATED_AGAIN[2::3])
    assert len(planner.current.votes) == 24
