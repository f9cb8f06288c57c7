"""Whatever is matched to items must be indexed by them."""

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs

VERSION = pd.Series(np.random.default_rng(0).choice(["old", "new"], 60))
TABLE = pd.DataFrame({"item": np.arange(60).repeat(3), "labeler": [*"abc"] * 60})
TABLE = TABLE.assign(label=TABLE["item"] % 2, version=VERSION.repeat(3).to_numpy())
ONE_JUDGE = TABLE[::3].sample(frac=1, random_state=0).reset_index(drop=True)
PAIRS = TABLE.drop(columns="label").assign(left="x", right="y", winner=["x", "y"] * 90)
pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")


def fitted(table=TABLE, **more):
    return cs.CrowdModel().fit(table, method="cavi", **more)


@pytest.mark.parametrize(
    "call",
    [
        lambda: fitted().difference(TABLE["version"], "new", "old", of=1),
        lambda: fitted(ONE_JUDGE).difference(ONE_JUDGE["version"], "new", "old", of=1),
        lambda: fitted().prevalence(TABLE["version"].rename(None)),
        lambda: fitted().leaderboard(TABLE[["version"]], 1),
        lambda: fitted().audit(9, by=TABLE["version"]),
        lambda: fitted(groups=TABLE["version"]),
        lambda: fitted(clusters=TABLE["version"]),
        lambda: fitted(features=TABLE[["label"]]),
        lambda: fitted(audit=TABLE["label"]),
        lambda: fitted(audit=[{0: 0}, TABLE["label"]]),
        lambda: fitted().evaluate(TABLE["label"]),
        lambda: fitted().report("unwritten.html", items=TABLE["version"]),
        lambda: cs.replay(cs.CrowdModel(), TABLE, truth=TABLE["label"]),
        lambda: cs.PreferenceModel().fit(TABLE, TABLE[["label"]]),
        lambda: cs.RankingModel().fit(PAIRS, groups=PAIRS["version"]),
        lambda: cs.RankingModel().fit(PAIRS, PAIRS["winner"]),
    ],
)
def test_a_column_of_the_votes_own_table_is_refused(call):
    with pytest.raises(cs.InputError, match="a row for each vote"):
        call()


def test_what_is_indexed_by_item_is_taken():
    right = fitted().prevalence(VERSION)["share"]
    in_order = ONE_JUDGE.sort_values("item", ignore_index=True)
    for table, by in (
        (TABLE, TABLE.groupby("item")["version"].first()),
        (TABLE, VERSION.rename("version")),
        (ONE_JUDGE, VERSION),
        (in_order, in_order["version"]),
    ):
        np.testing.assert_allclose(fitted(table).prevalence(by)["share"], right)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fitted().prevalence("version"), "columns={'system': 'version'}"),
        (lambda: fitted(clusters="version"), "columns={'prompt': 'version'}"),
        (lambda: fitted().prevalence([0, 1] * 30), "a Series indexed by item"),
        (lambda: cs.RankingModel().fit(PAIRS, groups="topic"), "further columns are 'version'"),
    ],
)
def test_other_mistakes_are_named(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()
