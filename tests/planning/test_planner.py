import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import accurate_crowd, as_kind, every_model, full_votes
from scipy import stats

import crowdstan as cs
from crowdstan._planning import batch as batches

KEYS = ["item", "labeler", "question"]


@pytest.fixture
def crowd():
    return cs.simulate.crowd(
        60, 4, 3, gold=20, kind="yes-no", labelers_per_item=4, questions=1, seed=1
    )


@pytest.fixture
def planner(crowd):
    return cs.Planner(cs.CrowdModel(), crowd.votes, crowd.gold)


def asked(batch):
    return set(map(tuple, batch[KEYS].to_numpy()))


def brute_force(planner, item, labeler, question):
    """The expected drop in the true class's entropy, over each answer in turn."""
    state = planner._state
    kind = state.problem.kinds[-1 if pd.isna(question) else 0]
    counts = state.factors.labelers.concentration(kind)[
        :, labeler, 0 if pd.isna(question) else question
    ]
    joint = state.factors.items.true_given_apparent() * state.apparent[item]
    gain = stats.entropy(joint.sum(axis=1))
    for chance_by_apparent_class in counts / counts.sum(axis=0):
        after = joint @ chance_by_apparent_class
        gain -= after.sum() * stats.entropy(after)
    return gain


@every_model
def test_gains_match_brute_force_and_the_best_comes_first(model, kind):
    crowd = cs.simulate.crowd(
        70, 3, 3, gold=60, kind=kind, labelers_per_item=2, questions=2, seed=1
    )
    planner = cs.Planner(model(), crowd.votes, crowd.gold)
    first = planner.next(1, candidates=crowd.truth.index)
    every = pd.concat([first, planner.next(1000, candidates=crowd.truth.index)])
    expected = [brute_force(planner, *row) for row in every[KEYS].itertuples(index=False)]
    np.testing.assert_allclose(every["gain"], expected, atol=1e-12)
    assert len(every) == (10 if kind == "full" else 10 * (9 - 4))
    assert first["gain"][0] == pytest.approx(max(expected))


def test_a_batch_is_spread_and_nothing_is_asked_twice(crowd, planner):
    first, second = (planner.next(30, candidates=crowd.truth.index) for _ in range(2))
    assert list(first.columns) == [*KEYS, "gain"]
    assert first["item"].is_unique and first["gain"].is_monotonic_decreasing
    assert len(asked(first) | asked(second) | asked(crowd.votes)) == 60 + len(crowd.votes)
    planner.record(first[:10].assign(answer=True))
    assert asked(planner.pending) == asked(first[10:]) | asked(second)
    planner.release(second)
    assert asked(planner.pending) == asked(first[10:])


def test_labeler_cap_and_candidates(planner):
    assert set(planner.next(5, labeler="2")["labeler"]) == {2}
    assert planner.next(20, max_per_labeler=3)["labeler"].value_counts().tolist() == [3] * 4
    assert set(planner.next(9, candidates=[30, 31])["item"]) == {30, 31}
    exact = pd.DataFrame({"item": [100, 101], "labeler": [0, 1], "question": [2, 1]})
    assert asked(planner.next(9, candidates=exact)) == asked(exact)
    assert len(planner.next(9, candidates=exact[["item", "labeler"]])) == 4
    assert len(planner.next(99, candidates=exact[["item", "question"]])) == 6
    assert planner.next(9, candidates=exact).empty and planner.next(9, candidates=[]).empty


@pytest.mark.parametrize(("full_cost", "share_full"), [(0.5, 1), (50, 0)])
def test_the_kind_is_chosen_by_gain_per_cost(mixed, full_cost, share_full):
    costs = {"yes-no": 1, "full": full_cost}
    planner = cs.Planner(
        cs.CrowdModel(), mixed.votes, mixed.gold, costs=costs, items=range(300, 320)
    )
    assert planner.next(20)["question"].isna().mean() == share_full


@every_model
@pytest.mark.parametrize("gold", [0, 15])
def test_it_works_from_nothing(model, kind, gold):
    truth = pd.Series(np.arange(75) % 3)
    votes = as_kind(accurate_crowd(truth, np.random.default_rng(1), accuracy=0.8), kind)
    planner = cs.Planner(model(), None, truth[:gold], classes=range(3), costs={kind: 1})
    planner.add(items=range(75), labelers=range(8))
    for _ in range(12):
        batch = planner.next(30)
        assert len(batch) == 30
        planner.record(batch[[key for key in KEYS if key in votes]].merge(votes))
    assert planner.current.labelers["votes"].min() > 5
    assert planner.current.evaluate(truth).accuracy > 0.88


def test_it_stops_at_the_budget(crowd):
    planner = cs.Planner(cs.CrowdModel(), crowd.votes, crowd.gold, budget=25, costs={"yes-no": 2})
    assert not planner.status().stop
    planner.record(planner.next(5).assign(answer=False))
    assert len(planner.next(40)) == 7
    status = planner.status()
    assert (status.stop, status.spent, status.pending) == (
        True,
        24,
        7,
    ) and "budget" in status.reason


def test_it_stops_when_votes_cant_help_and_lists_those_items_for_an_expert():
    truth = pd.Series(np.arange(120) % 2)
    seems = truth.where(truth.index % 6 != 0, 1)  # A third of class 0 fools everybody.
    votes = full_votes([(i, j, seems[i]) for i in range(120) for j in range(8) if i < 60 or j < 6])
    planner = cs.Planner(cs.CrowdModel(), votes, audit=truth[:60], min_gain=0.001)
    assert planner.status().stop and planner.next(5).empty
    listed = planner.for_expert()
    assert set(listed.index) == set(seems[60:].index[seems[60:] == 1])
    planner.add(gold=truth[listed.index], items=["unseen"])
    assert planner.for_expert().empty and not planner.status().stop


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(answer=["yes", "perhaps"]), "unknown answer"),
        (lambda rows: rows.assign(answer="yes", item="new", question=[0, 9]), "name '9'"),
        (lambda rows: rows[["item", "labeler"]].assign(label=1), "reads yes/no votes"),
    ],
)
def test_a_bad_batch_changes_nothing(crowd, spoil, message):
    planner = cs.Planner(cs.YesNoModel(), crowd.votes, crowd.gold)
    batch, before = planner.next(2), planner.current
    with pytest.raises(cs.InputError, match=message):
        planner.record(spoil(batch))
    assert planner.current is before and len(planner.pending) == 2


def test_recording_twice_counts_once_and_current_is_the_cavi_fit(crowd, planner):
    answers = planner.next(20).assign(answer=True)
    planner.record(answers)
    with pytest.warns(cs.CrowdstanWarning, match="20 votes"):
        planner.record(answers)
    fresh = cs.CrowdModel().fit(pd.concat([crowd.votes, answers]), crowd.gold, method="cavi")
    np.testing.assert_allclose(planner.current.probabilities, fresh.probabilities, atol=0.03)


@pytest.mark.parametrize("empty", [False, True])
def test_a_saved_planner_resumes_exactly(crowd, tmp_path, empty):
    votes = None if empty else crowd.votes
    planner = cs.Planner(
        cs.CrowdModel(), votes, classes=range(3), items=["u"], labelers=["v"], budget=9
    )
    planner.next(2)
    planner.save(tmp_path / "planner.nc")
    resumed = cs.load(tmp_path / "planner.nc")
    assert resumed.status() == planner.status()
    pd.testing.assert_frame_equal(resumed.next(20), planner.next(20))


def test_a_large_problem_is_shortlisted_in_little_memory_and_loses_little(monkeypatch):
    crowd = cs.simulate.crowd(20_000, 300, 4, kind="yes-no", seed=1)
    planner = cs.Planner(cs.YesNoModel(), crowd.votes)
    tracemalloc.start()
    assert len(planner.next(40)) == 40
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20_000 * 300 * 4 / 2

    gains = []
    for limit in (10_000, 10**9):
        monkeypatch.setattr(batches, "_EXACT_VALUES", limit)
        planner.release()
        gains.append(planner.next(10, labeler=3)["gain"].sum())
    assert gains[0] == pytest.approx(gains[1], rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs classes="),
        ({"classes": "ab"}, "list of names"),
        ({"classes": [1, 2], "costs": {"full": 1}}, "kind for YesNoModel"),
        ({"classes": [1, 2], "budget": -1}, "budget must"),
        ({"classes": [1, 2], "items": [1]}, "nobody to ask"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.Planner(cs.YesNoModel(), None, **options).next(1)


def team_planner(**options):
    crowd = cs.simulate.crowd(300, 8, 3, gold=30, labelers_per_item=2, seed=1)
    return cs.Planner(cs.CrowdModel(), crowd.votes, crowd.gold, **options)


def test_a_roster_is_kept_and_no_one_person_gets_the_batch():
    asked = set(team_planner().next(200, labelers=[1, 2, "new"])["labeler"].astype(str))
    assert {"1", "new"} <= asked <= {"1", "2", "new"}  # The poor labeler 2 may get nothing.
    assert team_planner().next(200)["labeler"].value_counts().max() <= 50


def test_threads_lose_no_answer():
    planner = team_planner()
    questions, before = planner.next(40).assign(label=1), len(planner.current.votes)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(planner.record, (questions[n : n + 1] for n in range(40))))
    assert len(planner.current.votes) == before + 40 and not len(planner.pending)


@pytest.mark.filterwarnings("ignore:.*no answer")
def test_a_skipped_question_is_refunded_and_doesnt_return(tmp_path):
    planner = team_planner(costs={"yes-no": 1, "full": 1.5})
    planner.record((skipped := planner.next(5, labeler=0)).assign(label="skip"))
    assert planner.status().spent == 0 and not len(planner.pending)
    planner.save(tmp_path / "planner.nc")
    assert not len(
        cs.load(tmp_path / "planner.nc").next(5, labeler=0, candidates=skipped[["item"]])
    )


CROWDS = Path(__file__).parents[1] / "fixtures" / "crowds"


@pytest.mark.parametrize("how", ["at once", "in rounds", "saved"])
def test_questions_follow_the_remedied_fit_and_avoid_copies(how, tmp_path):
    votes = pd.read_csv(CROWDS / "clique.csv")
    planner = cs.Planner(cs.CrowdModel(), votes[:70] if how == "in rounds" else votes)
    for start in range(70, len(votes), 700) if how == "in rounds" else ():
        planner.record(votes[start : start + 700])
    if how == "saved":
        planner.save(tmp_path / "planner.nc")
        planner = cs.load(tmp_path / "planner.nc")
    questions, current = planner.next(40), planner.current
    spoken = votes["item"][votes["labeler"].isin(current.remedies["labeler"])]
    to_copies = questions["labeler"].isin(current.remedies["labeler"])
    assert len(current.remedies) == 9 and not (to_copies & questions["item"].isin(spoken)).any()
    assert current.labels["confidence"].rank(pct=True)[questions["item"]].max() < 0.15


def test_questions_go_where_labels_that_lean_on_the_shares_are_in_doubt():
    planner = cs.Planner(cs.CrowdModel(), CROWDS / "weak_labelers.csv")
    asked = planner.next(10, labeler="new")["item"]
    assert planner.current.labels["confidence"].rank(pct=True)[asked].mean() < 0.35
