"""The columns without a role stay with their votes."""

import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._reading.merge import merge_votes

pytestmark = pytest.mark.filterwarnings("ignore:.*left out")
TEXT = """item,labeler,label,expert,dose,site
a,ann,x,TRUE,1.5,north
b,ann,,TRUE,9,south
b,bo,y,false,2,south
a,bo,x,false,3,north
a,bo,y,false,4,north
"""


def typed(votes, *names):
    return votes.covariates.only(names).table.to_dict("list")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "votes.csv").write_text(TEXT)
    return tmp_path / "votes.csv"


def test_they_follow_the_votes_that_are_kept(path):
    expected = {"expert": [1, 0, 0], "dose": [1.5, 2, 4], "site": ["north", "south", "north"]}
    for source in (path, pd.read_csv(path), cs.read_votes(path, repeats="all")):
        assert typed(cs.read_votes(source, repeats="last"), *expected) == expected


def test_they_are_merged(path):
    votes = cs.read_votes(path, repeats="last")
    more = cs.read_votes(
        pd.DataFrame({"item": "c", "labeler": "bo", "label": ["x", "y"], "dose": 7})
    )
    assert typed(merge_votes(votes, more), "dose") == {"dose": [1.5, 2, 4, 7, 7]}


def test_a_wide_tables_other_columns_are_of_its_items():
    table = pd.DataFrame({"A": [0, 1, 1], "B": [1, None, 0], "group": [*"pqq"], "n": [2, 1, 1]})
    votes = cs.read_votes(table, format="wide", labelers=["A", "B"], columns={"count": "n"})
    by_item = votes.to_frame().assign(**typed(votes, "group")).groupby("item")["group"].sum()
    assert sorted(by_item) == ["pp", "pp", "q", "qq"]


def test_a_stray_word_among_numbers_is_named(path):
    path.write_text(TEXT.replace(",3,", ",3 mg,"))
    with pytest.raises(cs.InputError, match="holds numbers, but also '3 mg'"):
        typed(cs.read_votes(path, repeats="all"), "dose")
