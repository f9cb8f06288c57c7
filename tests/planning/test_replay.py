import pytest

import crowdstan as cs


def test_chosen_questions_need_half_of_randoms_with_ten_classes():
    leads = []
    for seed in range(3):
        sizes = {"gold": 30, "labelers_per_item": 8, "questions": 10}
        crowd = cs.simulate.crowd(130, 8, 10, kind="yes-no", seed=seed, **sizes)
        data = cs.CrowdModel(), crowd.votes, crowd.gold
        chosen = cs.replay(*data, truth=crowd.truth, batch=100, budget=800)
        random = cs.replay(*data, truth=crowd.truth, batch=1600, budget=1600, policy="random")
        assert chosen["questions"].tolist() == list(range(0, 801, 100))
        leads.append(chosen["accuracy"].iloc[-1] - random["accuracy"].iloc[-1])
    assert sum(leads) > 0


def test_any_policy_ends_at_the_fit_of_all_votes(mixed, mixed_fit):
    def in_order(planner, n, questions):
        return questions.head(n)

    options = {"truth": mixed.truth, "batch": 1000, "costs": {"yes-no": 1, "full": 3}}
    last = cs.replay(
        cs.CrowdModel(), mixed.votes, audit=mixed.gold, policy=in_order, **options
    ).iloc[-1]
    paid = mixed.votes[mixed.votes["item"].isin(mixed.truth.index)]
    assert (last["strategy"], last["questions"]) == ("in_order", len(paid))
    assert last["cost"] == len(paid) + 2 * paid["label"].count()
    assert last["log_loss"] == pytest.approx(
        mixed_fit("cavi").evaluate(mixed.truth).log_loss, abs=0.005
    )

    with pytest.raises(cs.InputError, match="isn't open"):
        cs.replay(cs.CrowdModel(), mixed.votes, mixed.gold, policy=lambda *_: paid[:1], **options)


def test_compare_costs_uses_the_items_asked_both_ways(mixed):
    full = mixed.votes[mixed.votes["label"].notna() & (mixed.votes["item"] < 145)]
    yes_no = mixed.votes[mixed.votes["label"].isna()]
    options = {"truth": mixed.truth, "costs": {"yes-no": 3, "full": 4.5}, "steps": 3, "repeats": 2}
    table = cs.compare_costs(yes_no, full, mixed.gold, seed=1, **options)
    curve = table[table["strategy"] == "full"]
    assert curve["cost_per_item"].iloc[-1] == 5 * 4.5
    assert curve["accuracy"].is_monotonic_increasing
    whole = cs.CrowdModel().fit(full, mixed.gold, method="cavi").evaluate(mixed.truth)
    assert curve["log_loss"].iloc[-1] == pytest.approx(whole.log_loss)
    assert table["questions"].max() == yes_no["item"].between(45, 144).sum()
    with pytest.raises(cs.InputError, match="other kind"):
        cs.compare_costs(full, yes_no, mixed.gold, **options)
