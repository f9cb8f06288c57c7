"""Prices, and an expert whose answers are gold."""

import numpy as np
import pandas as pd
import pytest
from judge_panel import ERRORS, PRICES, bought, functions_for, long, panel, planner_for
from scipy import sparse

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._labels.fitting.state import state_of

LABELS, TRUTH = panel()
WITH_PERSON = {"prices": PRICES | {"person": 40}, "expert": "person"}


def test_questions_come_in_the_order_of_gain_per_price():
    free, priced = (planner_for(LABELS, TRUTH, prices=p).next(40) for p in (None, PRICES))
    assert free["labeler"][0] == "large" and "large" not in set(priced["labeler"])
    every = planner_for(LABELS, TRUTH).next(2000)
    assert (every["gain"] / every["labeler"].map(PRICES)).round(9).is_monotonic_decreasing


def test_the_dear_judge_gets_the_items_on_which_cheap_ones_differ():
    planner = planner_for(LABELS, TRUTH, budget=4 * 240)
    status = planner.run(functions_for(LABELS))
    votes = bought(planner)
    split = LABELS[["small-1", "small-2", "small-3"]].nunique(axis=1) > 1
    dear = votes["item"][votes["labeler"] == "large"]
    assert len(dear) > 10 and split[dear].mean() > 0.9
    assert status.spent == votes["labeler"].map(PRICES).sum() <= 4 * 240


@pytest.mark.parametrize("unit", [1e-6, 0.1, 1000])
def test_the_unit_of_money_changes_nothing_and_the_budget_holds(unit):
    def run(unit):
        prices = {name: unit * price for name, price in PRICES.items()}
        planner = planner_for(LABELS[:120], TRUTH, prices=prices, budget=203 * unit)
        return planner.run(functions_for(LABELS)).spent / unit

    assert run(unit) == pytest.approx(run(1)) and run(1) == 203


def test_a_free_labeler_is_asked_first_and_after_the_budget_is_gone():
    planner = planner_for(LABELS, TRUTH, prices=PRICES | {"small-3": 0}, budget=0)
    assert set(planner.next(500)["labeler"]) == {"small-3"} and planner.status().spent == 0


def test_without_gold_the_dear_judge_gets_no_equal_share():
    planner = planner_for(LABELS, TRUTH, gold=0)
    assert 0 < (planner.next(200)["labeler"] == "large").sum() < 15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prices": {"large": -1}}, "price of 'large'"),
        ({"prices": [1, 2]}, "prices must map"),
        ({"expert": "person"}, "expert's price"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(cs.InputError, match=message):
        planner_for(LABELS, TRUTH, **options)


def test_a_misspelled_name_is_noticed():
    with pytest.warns(cs.CrowdstanWarning, match="No price was given for 'large'"):
        planner_for(LABELS, TRUTH, prices={"Large": 10, **dict.fromkeys(list(ERRORS)[:3], 1)})


def test_the_command_line_spends_by_price(tmp_path):
    long(LABELS[list(ERRORS)][:100]).to_csv(tmp_path / "votes.csv", index=False)
    LABELS[[]].to_csv(tmp_path / "items.csv")
    files = [
        tmp_path / "votes.csv",
        "--items",
        tmp_path / "items.csv",
        "--out",
        tmp_path / "ask.csv",
    ]
    prices = [f"{name}={2 * price}" for name, price in PRICES.items()]
    assert main(["next", *map(str, files), "--budget", "50", "--prices", *prices]) == 0
    assert pd.read_csv(tmp_path / "ask.csv")["labeler"].map(PRICES).sum() == 25


def test_the_expert_waits_for_the_votes_and_gives_gold(tmp_path):
    planner = planner_for(LABELS, TRUTH, budget=3000, **WITH_PERSON)
    assert "person" not in set(planner.next(100)["labeler"])
    status = planner.run(functions_for(LABELS, LABELS), tmp_path / "planner.nc")
    labels = planner.current.labels[60:]
    votes = bought(planner)
    assert "person" not in set(votes["labeler"]) and labels["is_gold"].sum() > 5
    assert labels["votes"][labels["is_gold"]].median() >= 3
    assert status.spent == votes["labeler"].map(PRICES).sum() + 40 * labels["is_gold"].sum() <= 3000
    loaded = cs.load(tmp_path / "planner.nc")
    assert loaded.status() == planner.status()
    assert repr(loaded.current.triage(0.9)) == repr(planner.current.triage(0.9))


def test_an_experts_yes_or_no_is_refused():
    planner = planner_for(LABELS, TRUTH, **WITH_PERSON)
    row = {"item": [70], "labeler": "person", "question": "pass", "answer": "no"}
    with pytest.raises(cs.InputError, match="must name each item's class"):
        planner.record(pd.DataFrame(row))


def test_triage_stays_valid_where_all_gold_came_from_the_expert():
    found = []
    for seed in range(5):
        labels, truth = panel(900, seed)
        cheap = long(labels[list(ERRORS)[:3]])
        prices = dict.fromkeys(cheap["labeler"], 1) | {"person": 20}
        planner = cs.Planner(cs.CrowdModel(), cheap, prices=prices, expert="person", budget=6000)
        planner.run(functions_for(labels, ["person"]), batch=100)
        fit = planner.current
        split = fit.triage(0.9)
        right = split.accepted["label"] == truth[split.accepted.index]
        wrong = (fit.labels["label"] != truth)[~fit.labels["is_gold"]].mean()
        held = fit.verdict.error_low <= wrong <= fit.verdict.error_high
        found.append((split.checked, len(right) > 100, not right.mean() < 0.9, held))
        assert fit.checks.loc["suspect_gold", "passed"]
    assert (np.sum(found, axis=0) >= [5, 3, 5, 4]).all()


def test_for_expert_takes_a_number_or_a_budget():
    planner = planner_for(LABELS, TRUTH, **WITH_PERSON)
    planner.record(long(LABELS[list(ERRORS)][60:]))
    listed = planner.for_expert(n=12)
    assert listed.index.tolist() == planner.for_expert(budget=12 * 40 + 39).index.tolist()
    assert [len(planner.for_expert(n)) for n in (1, 2)] == [1, 2]
    with pytest.raises(cs.InputError, match=r"confidence=0\.8"):
        planner.for_expert(0.8)
    others = planner.current.labels.drop(listed.index)
    assert len(listed) == 12 and listed["confidence"].max() <= others["confidence"].min()


def test_replay_pays_prices_and_counts_the_experts_labels():
    votes = long(LABELS[list(ERRORS)[:3]])
    how = {"prices": dict.fromkeys(votes["labeler"], 0.5) | {"person": 5}, "expert": "person"}
    last = cs.replay(cs.CrowdModel(), votes, TRUTH[:60], truth=TRUTH, batch=240, **how).iloc[-1]
    assert last["accuracy"] == 1 and last["cost_per_item"] <= 6.5


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_a_saved_planner_goes_on_learning_from_its_features(form, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 30)) + 0.5 * (TRUTH == "pass").to_numpy()[:, None]
    features = pd.DataFrame(x) if form == "dense" else sparse.csr_array(x)
    planner = planner_for(LABELS, TRUTH, gold=4, features=features)
    planner.save(tmp_path / "planner.nc")
    loaded = cs.load(tmp_path / "planner.nc")
    for own in (planner, loaded):
        own.record(long(LABELS[["small-1"]][4:200]))
    pd.testing.assert_frame_equal(loaded.current.labels, planner.current.labels)
    assert loaded.current.evaluate(TRUTH[200:]).accuracy > 0.75


def with_an_expert(votes):
    prices = dict.fromkeys(range(8), 1) | {"expert": 2}
    return cs.Planner(cs.CrowdModel(), votes, prices=prices, expert="expert")


def expert_votes(crowd, items):
    return (
        crowd.truth[items]
        .rename("label")
        .rename_axis("item")
        .reset_index()
        .assign(labeler="expert")
    )


def test_expert_labels_that_nobody_asked_for_are_plain_gold_by_either_route():
    crowd = cs.simulate.crowd(800, 8, 3, seed=1)
    labels = expert_votes(crowd, crowd.truth.sample(150, random_state=0).index)
    recorded = with_an_expert(crowd.votes)
    recorded.record(labels)
    one, other = (
        p.current.triage(0.9) for p in (recorded, with_an_expert(pd.concat([crowd.votes, labels])))
    )
    assert not one.checked and len(one.accepted) and one.accepted.equals(other.accepted)


def test_gold_that_was_chosen_for_its_doubt_stands_for_no_other_item(tmp_path):
    crowd = cs.simulate.crowd(800, 8, 3, seed=1)
    planner = with_an_expert(crowd.votes)
    asked = planner.next(60, labeler="expert")
    planner.release()
    planner.save(tmp_path / "planner.nc")
    planner = cs.load(tmp_path / "planner.nc")
    planner.record(expert_votes(crowd, asked["item"]))
    state = state_of(planner.current)
    assert len(asked) == 60 and len(state.other_gold) == 54 and len(state.audit.items) == 6


def test_the_budget_is_the_reason_where_only_a_dear_question_is_worth_asking():
    crowd = cs.simulate.crowd(200, 8, 3, seed=1)
    prices = dict.fromkeys(range(8), 1) | {"idle": 4, "expert": 5}
    planner = cs.Planner(
        cs.CrowdModel(), crowd.votes, prices=prices, expert="expert", budget=4.5, min_gain=0.12
    )
    status = planner.status(["idle", "expert"])
    assert status.stop and status.reason.startswith("The budget is spent. What is left")
