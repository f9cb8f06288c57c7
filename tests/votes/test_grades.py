"""Ratings as people really have them."""

from pathlib import Path

import pytest

import crowdstan as cs

FILES = Path(__file__).parents[1] / "fixtures/files"


def ordered(votes, gold=None):
    return cs.CrowdModel(ordered=True).fit(votes, gold, method="cavi")


def test_a_refusal_among_ratings_gets_advice_about_missing():
    path = FILES / "rating_with_refusal.csv"
    for use in (ordered, lambda votes: cs.agreement(votes, ordered=True)):
        with pytest.raises(cs.InputError, match=r"missing=\['no score given'\]"):
            use(path)
    with pytest.warns(cs.CrowdstanWarning, match="2 rows"):
        votes = cs.read_votes(path, missing=["no score given"])
    assert int(ordered(votes).labels["label"]["i1"]) == 3
