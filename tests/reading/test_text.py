"""Text is decoded strictly."""

import pytest

import crowdstan as cs


def table(label):
    return f"item,labeler,label\n1,p,{label}\n2,p,x\n"


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (table("café").encode() + b"3,p,caf\xe9\n", "utf-8", "line 4: the byte 0xe9"),
        (table("café").encode("utf-8-sig") + b"3,p,caf\xe9\n", None, "line 4: the byte 0xe9"),
        (table("肯定①").encode("cp932"), "shift_jis", "line 2: the byte 0x87"),
        (table("grün").encode("cp850"), None, "the byte 0x81.*encoding="),
        (table("café").encode("utf-16")[:-1], None, "the byte 0x0a"),
        (table("café").encode("utf-16-le")[:-1], None, "the byte 0x0a"),
    ],
)
def test_a_byte_that_does_not_fit_is_named(saved, data, encoding, message):
    with pytest.raises(cs.InputError, match=message):
        cs.read_votes(saved(data), encoding=encoding)


@pytest.mark.parametrize(
    ("saved_as", "stated"), [("cp850", "cp850"), ("utf-8-sig", "utf-8"), ("utf-16", "cp1251")]
)
def test_a_mark_or_else_the_stated_encoding_is_obeyed(saved, saved_as, stated):
    votes = cs.read_votes(saved(table("grün").encode(saved_as)), encoding=stated)
    assert list(votes.classes) == ["grün", "x"]
