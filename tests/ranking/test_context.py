"""Labelers' own views, controls, groups, and what to ask next."""

import numpy as np
import pandas as pd
import pytest
from ranking_prior import error_and_coverage, judged, plain_scores, with_tastes

import crowdstan as cs
from crowdstan._apps.cli import main

fit = cs.RankingModel().fit
pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")


def sides(rng, size, systems=4):
    left = rng.integers(systems, size=size)
    return left, (left + rng.integers(1, systems, size)) % systems


@pytest.fixture(scope="module")
def wordy():
    """System 0 is only wordier, and system 1 is better in the group "code" alone."""
    rng = np.random.default_rng(0)
    left, right = sides(rng, 4000)
    length = rng.normal(size=4000) + 1.0 * (left == 0) - (right == 0)
    kind = np.array(["chat", "code"])[np.arange(4000) % 2]
    lead = 0.8 * length + (kind == "code") * (1.0 * (left == 1) - (right == 1))
    votes = judged(np.zeros(4), left, right, rng, lead)
    return votes.assign(item=votes.index, labeler=votes.index % 5, length=length, kind=kind)


@pytest.fixture(scope="module")
def controlled(wordy):
    return fit(wordy, controls=["length"], groups=wordy["kind"], seed=1)


def test_a_judge_who_favours_a_system_is_named_and_does_not_win_for_it():
    rng = np.random.default_rng(0)
    scores = np.array([0, 0.3, 0, -0.3])
    left, right = sides(rng, 3000)
    views = {"a": scores, "b": scores, "c": scores, "own": scores + np.array([1.5, 0, 0, 0])}
    ranking = fit(
        pd.concat(judged(s, left, right, rng).assign(labeler=j) for j, s in views.items()), seed=1
    )
    assert ranking.leaderboard().index[0] == 1 and "'own' overrates '0'" in repr(ranking)
    assert ranking.labelers["flag"].tolist() == ["", "", "", "overrates 0"]
    assert ranking.labelers["own_view"]["own"] == pytest.approx(1.5, abs=0.3)


@pytest.mark.parametrize(("labelers", "modelled"), [(5, 10_000), (30, 80)])
def test_intervals_hold_where_labelers_differ_in_taste(labelers, modelled, monkeypatch):
    monkeypatch.setattr("crowdstan._ranking.views.MAX_VIEWS", modelled)
    crowds = (with_tastes(seed, labelers, 0.4) for seed in range(20))
    found = [
        error_and_coverage(fit(votes, seed=1).leaderboard(), truth)[1] for votes, truth in crowds
    ]
    assert 0.83 < np.mean(found) < 0.97


def test_one_labelers_scores_are_called_theirs(wordy):
    assert "the view of one labeler, 'kim'" in fit(wordy.assign(labeler="kim")).view


def test_a_wordier_system_loses_its_lead_at_equal_length(wordy, controlled):
    assert fit(wordy, seed=1).leaderboard().loc[0, "low"] > 0.2
    assert controlled.leaderboard("chat").eval("low < 0.1 and high > -0.1").all()
    assert controlled.effects.eval("low < 0.8 < high < 1")["length"]
    np.testing.assert_allclose(controlled.labelers["effect[length]"], 0.8, atol=0.15)


def test_the_gold_has_an_effect_of_its_own(wordy):
    rng = np.random.default_rng(1)
    people = judged(np.zeros(4), wordy["left"], wordy["right"], rng)["winner"][:1500]
    effects = fit(wordy, people, controls="length", seed=1).effects.loc["length"]
    assert abs(effects["gold_effect"]) < 0.15 and effects["gold_high"] < effects["low"]


def test_each_group_has_a_leaderboard_and_the_overall_one_is_their_mean(controlled):
    chat, code = (controlled.leaderboard(group=name)["score"] for name in ("chat", "code"))
    assert code[1] - chat[1] == pytest.approx(0.75, abs=0.25)
    np.testing.assert_allclose(
        controlled.leaderboard()["score"].sort_index(), (chat + code).sort_index() / 2
    )


def test_400_elo_points_are_odds_of_ten_to_one(controlled):
    logs, elo = (controlled.leaderboard(scale=scale)["score"] for scale in ("log-odds", "elo"))
    assert elo.mean() == pytest.approx(1000)
    assert 10 ** ((elo[1] - elo[2]) / 400) == pytest.approx(np.exp(logs[1] - logs[2]))


@pytest.mark.parametrize("method", ["nuts", "advi"])
def test_stan_agrees_on_controls_and_groups(wordy, method):
    given = {"controls": ["length"], "groups": "kind", "seed": 1}
    quick = fit(wordy[:800], **given)
    exact = fit(wordy[:800], method=method, chains=2, warmup=200, draws=300, **given)
    for name in ("group_score", "effect"):
        one, other = (own.posterior[name] for own in (quick, exact))
        np.testing.assert_allclose(
            one.mean(["chain", "draw"]), other.mean(["chain", "draw"]), atol=0.1
        )
        if method == "nuts":
            np.testing.assert_allclose(
                one.std(["chain", "draw"]), other.std(["chain", "draw"]), rtol=0.25
            )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"controls": ["lenght"]}, "names 'lenght'"),
        ({"length": 2}, {"controls": ["length"]}, "is 2 in every vote"),
        (
            {"length": lambda t: t["length"].mask(t.index < 3)},
            {"controls": ["length"]},
            "in 3 votes",
        ),
        ({}, {"groups": {0: "chat"}}, "The groups lack the items"),
    ],
)
def test_faulty_controls_and_groups_are_named(wordy, change, options, message):
    with pytest.raises(cs.InputError, match=message):
        fit(wordy.assign(**change), **options)


def test_it_all_survives_saving_and_the_command_line(wordy, controlled, tmp_path):
    wordy.to_csv(tmp_path / "votes.csv", index=False)
    flags = ["--controls", "length", "--groups", "kind", "--scale", "elo", "--seed", "1"]
    assert main(["rank", str(tmp_path / "votes.csv"), *flags, "--out", str(tmp_path)]) == 0
    loaded = cs.load(tmp_path / "fit.nc")
    np.testing.assert_allclose(loaded.effects, controlled.effects, atol=1e-6)
    written = pd.read_csv(tmp_path / "groups.csv", index_col=["group", "system"])["score"]
    np.testing.assert_allclose(
        written["code"], controlled.leaderboard("code", "elo")["score"], atol=0.01
    )
    page = (tmp_path / "report.html").read_text()
    assert "at equal &#39;length&#39;" in page and "<strong>code</strong>" in page
    with pytest.raises(cs.InputError, match=r"pass level=0\.5"):
        loaded.leaderboard(0.5)


def test_gold_counts_by_its_weights():
    rng = np.random.default_rng(0)
    votes = judged(np.zeros(2), *sides(rng, 2000, 2), rng).assign(item=range(2000))
    wins = np.repeat([0, 1, 0, 1], [190, 10, 90, 110])
    gold = pd.DataFrame({"item": range(400), "winner": wins, "weight": np.repeat([1, 9], 200)})
    weighted, plain = (
        fit(votes, g, seed=1).leaderboard()["score"][0] for g in (gold, gold.iloc[:, :2])
    )
    assert abs(weighted) < 0.05 and plain > 0.25


def test_the_next_pairs_are_the_close_ones():
    rng = np.random.default_rng(0)
    ranking = fit(judged([-3, -1, 1, 1], *sides(rng, 2000), rng), seed=1)
    pairs = ranking.next(20)
    assert (
        set(pairs["left"]) == set(pairs["right"]) == {2, 3}
        and pairs["gain"].is_monotonic_decreasing
    )


def test_an_audit_is_filled_in_and_comes_back_as_gold(wordy, tmp_path):
    first = fit(wordy, wordy["winner"][:3900], seed=1)
    sheet = first.audit(200, seed=1)
    assert sorted(sheet.index) == list(range(3900, 4000))
    assert 0.3 < (sheet["left"] == wordy["left"][sheet.index]).mean() < 0.7
    sheet["winner"] = np.where(sheet["left"] < sheet["right"], "left", "right")
    sheet.to_csv(tmp_path / "sheet.csv")
    boards = [
        fit(wordy, g, controls=["length"], seed=1).leaderboard()
        for g in (sheet, tmp_path / "sheet.csv")
    ]
    assert boards[0].index.tolist() == [0, 1, 2, 3] and boards[0].equals(boards[1])


@pytest.mark.parametrize("name", ["pair_id", "query_id", "instruction", "anything"])
def test_a_column_that_ties_votes_to_one_pair_is_the_item(name):
    votes = cs.simulate.pairs(200, 2, 5, gold=0, seed=1).votes.rename(columns={"item": name})
    assert len(cs.read_pairs(votes.assign(size=votes[name] % 7)).items) == 200
    assert not len(
        cs.read_pairs(votes.assign(**{name: votes[name] % 7}).rename(columns={name: "size"})).items
    )


@pytest.mark.parametrize("names", [("A", "B"), (0, 1), ("model_a", "model_b")])
def test_winners_that_may_be_names_or_sides_are_asked_about(names):
    first, second = names
    votes = pd.DataFrame(
        [(first, second, first), (second, first, second)] * 5, columns=["left", "right", "winner"]
    )
    with pytest.raises(cs.InputError, match="winners='names'"):
        cs.read_pairs(votes)
    by_name, by_side = (
        cs.read_pairs(votes, winners=w) for w in ("names", {first: "left", second: "right"})
    )
    assert by_name.to_frame()["winner"][:2].tolist() == ["left", "left"]
    assert by_side.to_frame()["winner"][:2].tolist() == ["left", "right"]


def test_each_of_llmfaos_prompts_converges_on_sensible_labelers(real):
    raw = pd.read_csv(real.fetch("llmfao/crowd-comparisons.csv"))
    for _, own in raw.groupby("prompt"):
        ranking = fit(own[["id", "worker", "left", "right", "winner"]], seed=0, draws=200)
        assert ranking.diagnostics.converged and ranking.labelers["discrimination"].min() > -3


def test_without_gold_arenas_intervals_hold_most_of_the_peoples_scores(real):
    data = real.arena()
    people = plain_scores(data.votes.drop_duplicates("item").assign(winner=data.truth.to_numpy()))
    ranking = fit(data.votes, seed=1)
    assert (
        ranking.diagnostics.converged
        and error_and_coverage(ranking.leaderboard(), people)[1] >= 0.6
    )
