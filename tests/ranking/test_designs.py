"""Chains, fixed baselines on shared prompts, and controls whose sides are swapped."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from ranking_designs import design_coverage
from ranking_prior import judged
from scipy.special import expit

import crowdstan as cs
from crowdstan._apps.cli import main

fit = cs.RankingModel().fit
pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
SHORT = {"chains": 2, "warmup": 200, "draws": 500, "seed": 1}


def won(pairs):
    return pd.DataFrame(pairs, columns=["winner", "loser"])


@pytest.mark.parametrize("length", [15, 100])
def test_a_chain_has_bradley_terrys_span(length):
    steps = list(pairwise(range(length)))
    ranking = fit(won(steps * 20 + [pair[::-1] for pair in steps] * 10), seed=1)
    scores = ranking.posterior["score"]
    span = scores.sel(system=0) - scores.sel(system=length - 1)
    assert span.quantile(0.1) < (length - 1) * np.log(2) < span.quantile(0.9)


@pytest.mark.parametrize("method", ["cavi", "nuts"])
@pytest.mark.parametrize("pairs", [list(pairwise(range(15))), list(combinations(range(6), 2))])
def test_votes_without_an_upset_give_finite_scores_in_order(pairs, method):
    ranking = fit(won(pairs * 10), method=method, **SHORT if method == "nuts" else {"seed": 1})
    board = ranking.leaderboard()
    assert board.index.is_monotonic_increasing and board["score"].abs().max() < 50
    assert (ranking.diagnostics.max_rhat or 1) < 1.05


@pytest.mark.parametrize(("design", "labelers"), [("chain", 25), ("star", 1)])
def test_intervals_hold(design, labelers):
    found = np.mean([design_coverage(design, labelers, seed) for seed in range(20)], axis=0)
    assert (found > 0.83).all() and (found < 0.98).all()


@pytest.mark.parametrize(
    ("systems", "graded", "options"),
    [(2, False, {}), (12, False, {}), (12, True, {}), (4, True, SHORT | {"method": "nuts"})],
)
def test_a_gap_on_shared_prompts_has_the_sd_of_a_paired_test(systems, graded, options):
    rng = np.random.default_rng(1)
    chances = expit(rng.normal(0, 2, (500, 1)) + rng.normal(size=(500, systems)))
    wins = pd.DataFrame(chances if graded else 1.0 * (rng.random(chances.shape) < chances))
    votes = wins.rename_axis("instruction").reset_index().melt("instruction", None, "generator_2")
    log = votes.assign(generator_1=-1, preference=1 + votes.pop("value"))
    scores = fit(log, **{"seed": 1} | options).posterior["score"].stack(s=("chain", "draw"))
    rates = expit(scores - scores.sel(system=-1))
    gap = rates.sel(system=0) - rates.sel(system=1)
    assert gap.std() == pytest.approx((wins[0] - wins[1]).sem(), rel=0.12)
    assert rates.sel(system=0).std() == pytest.approx(wins[0].sem(), rel=0.12)


def test_a_few_comparisons_that_everybody_judged_do_not_decide():
    rng = np.random.default_rng(0)
    ordinary = judged([0, 0], *rng.permuted(np.tile([[0], [1]], 400), axis=0), rng)
    ordinary = ordinary.assign(item=ordinary.index, labeler=ordinary.index % 100)
    checks = pd.DataFrame({"item": np.repeat([-1, -2], 100), "labeler": [*range(100)] * 2})
    checks = checks.assign(left=0, right=1, winner="left")
    assert fit([ordinary, checks], seed=1).win_chances().loc[0, 1] == pytest.approx(0.5, abs=0.05)


SCORE = np.array([0.6, 0.2, -0.2, -0.6])


def wordy(seed):
    """The worse systems write more. The function gives fresh winners, at a taste for length."""
    rng = np.random.default_rng(seed)
    left = rng.integers(4, size=2000)
    right = (left + rng.integers(1, 4, 2000)) % 4
    length = 1.6 * (SCORE[right] - SCORE[left]) + 1.4 * rng.normal(size=2000)
    names = np.array(["sa", "sb", "sc", "sd"])

    def winners(taste):
        lead = SCORE[left] - SCORE[right] + taste * length
        return pd.Series(names[np.where(rng.logistic(size=2000) < lead, left, right)])

    columns = {"item": range(2000), "left": names[left], "right": names[right], "length": length}
    return pd.DataFrame(columns).assign(winner=winners(1)), winners


def test_a_control_follows_its_sides():
    votes, winners = wordy(0)
    both = fit(votes.assign(swapped_winner=winners(1)), controls=["length"], seed=1)
    np.testing.assert_allclose(both.leaderboard()["score"].sort_index(), SCORE, atol=0.12)

    sheet = both.audit(400, seed=1)
    sheet["winner"] = np.where(winners(1)[sheet.index] == sheet["left"], "left", "right")
    boards = [
        fit(votes, gold, controls=["length"], seed=1).leaderboard()
        for gold in (sheet, sheet.join(votes["length"]))
    ]
    assert boards[0].equals(boards[1]) and boards[0].index.is_monotonic_increasing
    with pytest.raises(cs.InputError, match="whose sides were shuffled"):
        fit(votes, sheet["winner"])
    with pytest.raises(cs.InputError, match="negate it in the swapped rows"):
        fit([votes, votes.rename(columns={"left": "right", "right": "left"})], controls=["length"])


def test_a_judges_taste_for_length_does_not_leak_into_the_golds():
    effects = []
    for seed in range(15):
        votes, winners = wordy(seed)
        effects.append(fit(votes, winners(0)[:400], controls=["length"], seed=1).effects)
    effects = pd.concat(effects)
    assert abs(effects["gold_effect"].mean()) < 0.04
    assert effects.eval("gold_low < 0 < gold_high").sum() >= 12


def test_a_table_with_both_answers_has_a_bounded_length():
    table = pd.DataFrame({"model_a": "p", "model_b": "q", "winner": ["model_a", "model_b"]})
    texts = table.assign(response_a=["four", ""], response_b=["twelve chars", "x"])
    assert cs.read_pairs(texts).columns["length"].tolist() == [-0.8, -1]
    asked = {"role": "user", "content": "a long question"}
    talks = [[[asked, {"role": "assistant", "content": text}]] * 2 for text in ("yes", "n")]
    chats = table.assign(conversation_a=talks[0], conversation_b=talks[1])
    assert cs.read_pairs(chats).columns["length"].tolist() == [0.8, 0.8]
    assert cs.read_pairs(texts.assign(length=[7, 8])).columns["length"].tolist() == [7, 8]


def test_one_file_has_one_answer(tmp_path):
    won([("a", "b")] * 24 + [("b", "a")] * 14).to_csv(tmp_path / "votes.csv", index=False)
    for name in "xy":
        assert main(["rank", str(tmp_path / "votes.csv"), "--out", str(tmp_path / name)]) == 0
    assert len({(tmp_path / name / "leaderboard.csv").read_text() for name in "xy"}) == 1


def test_too_many_next_pairs_are_refused():
    with pytest.raises(cs.InputError, match="at most 100,000 pairs"):
        fit(won([("a", "b"), ("b", "a")])).next(10**10)
