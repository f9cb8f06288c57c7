"""Nothing that a user does to a result changes the fit or planner that gave it."""

import copy
import dataclasses

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import crowdstan as cs

CROWD = cs.simulate.crowd(150, 5, 3, gold=40, seed=1)
VOTES = CROWD.votes.assign(
    time=pd.Timestamp("2026-01-01") + pd.to_timedelta(CROWD.votes["item"], "h")
)
GROUP = pd.Series(np.arange(150) % 2)
TICKS = cs.simulate.crowd(30, 3, 3, kind="yes-no", questions=3, seed=1).votes
STUDY = cs.simulate.preferences(30, 3, features=2, seed=1)
CONTEST = cs.simulate.pairs(100, 4, gold=30, seed=1)
SHORT = {"seed": 1, "chains": 2, "draws": 50, "warmup": 50}
LABELS = {
    "triage": (0.8,),
    "audit": (5, 1),
    "prevalence": (GROUP,),
    "leaderboard": (GROUP, 1),
    "explain": (149,),
    "predict": (VOTES,),
    "predict_proba": (VOTES,),
    "sample_labels": (3, 1),
    "evaluate": (CROWD.truth,),
    "monitor": ("D",),
}
CASES = {
    "cavi": (lambda: cs.CrowdModel().fit(VOTES, CROWD.gold, method="cavi", **SHORT), LABELS),
    "gibbs": (lambda: cs.DawidSkeneModel().fit(VOTES, CROWD.gold, method="gibbs", **SHORT), LABELS),
    "tags": (
        lambda: cs.MultiLabelModel().fit(TICKS, method="cavi", **SHORT),
        {"predict": (TICKS,)},
    ),
    "bbmc": (
        lambda: cs.PreferenceModel(2).fit(STUDY.votes, STUDY.features, **SHORT),
        {"predict_proba": (STUDY.features, 0), "suggest": (3, 0)},
    ),
    "ranking": (
        lambda: cs.RankingModel().fit(CONTEST.votes, CONTEST.gold, seed=1),
        {"leaderboard": (), "win_chances": (), "chances_better": ()},
    ),
    "planner": (
        lambda: cs.Planner(cs.CrowdModel(), VOTES, CROWD.gold),
        {"for_expert": (5,), "status": ()},
    ),
}


def results(owner, calls):
    names = [name for name in dir(type(owner)) if isinstance(getattr(type(owner), name), property)]
    found = {name: getattr(owner, name) for name in names if not name.startswith("_")}
    found |= {name: getattr(owner, name)(*arguments) for name, arguments in calls.items()}
    if isinstance(owner, cs.Planner):
        return found | {"current": results(found["current"], LABELS)}
    groups = owner.to_arviz(posterior_predictive=True)
    return found | {
        name: xr.Dataset(groups[name].data_vars) for name in ("posterior", "observed_data")
    }


def leaves(value):
    if isinstance(value, pd.DataFrame | pd.Series | np.ndarray):
        yield value
    elif isinstance(value, xr.Dataset):
        yield from (variable.to_numpy() for variable in value.data_vars.values())
    elif dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.name[0] != "_"]
        yield from leaves([getattr(value, name) for name in names])
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from leaves(part)


def spoil(leaf):
    if isinstance(leaf, np.ndarray):
        leaf[...] = np.roll(leaf, 1)
        return
    if len(leaf):
        leaf.iloc[:] = leaf.iloc[::-1].set_axis(leaf.index)
    leaf.sort_index(ascending=False, inplace=True)
    for axis in leaf.axes:
        axis.names = ["spoiled", "too"][: axis.nlevels]


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
@pytest.mark.parametrize(("make", "calls"), CASES.values(), ids=CASES)
def test_changing_every_result_changes_no_later_one(make, calls):
    owner = make()
    first = list(leaves(results(owner, calls)))
    before = copy.deepcopy(first)
    for leaf in first:
        spoil(leaf)
    assert len(before) > 8
    for old, new in zip(before, leaves(results(owner, calls)), strict=True):
        if isinstance(old, np.ndarray):
            np.testing.assert_array_equal(new, old)
        else:
            pd.testing.assert_frame_equal(pd.DataFrame(new), pd.DataFrame(old))
