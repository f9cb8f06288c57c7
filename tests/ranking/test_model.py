"""RankingModel on simulated, awkward and real votes."""

from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from ranking_prior import error_and_coverage, plain_scores
from scipy.special import expit
from scipy.stats import lognorm, norm, spearmanr

import crowdstan as cs

fit = cs.RankingModel().fit
SHORT = {"chains": 2, "warmup": 200, "draws": 300, "seed": 1}
quiet = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")


def table(*rows):
    return pd.DataFrame(rows, columns=["left", "right", "winner"])


def round_robin(names, repeats=3):
    return [(a, b, w) for a in names for b in names if a != b for w in ("left", "right")] * repeats


def width(ranking):
    board = ranking.leaderboard()
    return (board["high"] - board["low"]).mean()


def check_agreement(quick, exact, error, widths):
    one, other = quick.leaderboard(), exact.leaderboard()
    assert (one["score"] - other["score"]).abs().max() < error
    assert width(quick) == pytest.approx(width(exact), rel=widths)


@pytest.fixture(scope="module")
def study():
    return cs.simulate.pairs(1500, 6, gold=200, seed=2)


@pytest.fixture(scope="module")
def ranking(study):
    return fit(study.votes, study.gold, seed=1)


def test_the_leaderboard_is_centred_ordered_and_holds_its_own_estimates(ranking):
    board = ranking.leaderboard()
    assert list(board) == ["score", "low", "high", "rank", "rank_low", "rank_high"]
    assert board["score"].is_monotonic_decreasing and abs(board["score"].sum()) < 1e-9
    assert board["rank"].tolist() == [1, 2, 3, 4, 5, 6]
    assert board.eval("low < score < high and rank_low <= rank <= rank_high").all()
    assert (ranking.leaderboard(level=0.5)["high"] < board["high"]).all()


def test_the_labelers_traits_are_recovered(study, ranking):
    for name, error in (("discrimination", 0.2), ("position_bias", 0.15), ("tie_rate", 0.04)):
        np.testing.assert_allclose(ranking.labelers[name], study.parameters[name], atol=error)


def test_win_chances_are_shares_of_wins_and_chances_better_are_beliefs(study, ranking):
    chances, better = ranking.win_chances(range(6)), ranking.chances_better(range(6))
    score = study.parameters["score"]
    np.testing.assert_allclose(chances, expit(score[:, None] - score), atol=0.12)
    for matrix in (chances, better):
        np.testing.assert_allclose(matrix + matrix.T, 1)
    assert better.to_numpy().max() == 1
    with pytest.raises(cs.InputError, match="no system called 'x'"):
        ranking.win_chances(["x"])


@quiet
@pytest.mark.parametrize("method", ["nuts", "advi"])
def test_stan_agrees_and_arviz_reads_it(study, ranking, method):
    exact = fit(study.votes, study.gold, method=method, **SHORT)
    check_agreement(ranking, exact, *{"nuts": (0.05, 0.1), "advi": (0.12, 0.2)}[method])
    assert (exact.diagnostics.max_rhat is None) == (method == "advi")
    data = exact.to_arviz(posterior_predictive=True)
    assert az.loo(data) is not None and data["posterior"]["score"].sizes["system"] == 6
    ties = [
        float((data[g]["outcome"] == 1).mean()) for g in ("posterior_predictive", "observed_data")
    ]
    assert ties[0] == pytest.approx(ties[1], abs=0.01)


def test_gold_removes_a_bias_that_the_judges_share():
    scores = []
    for seed in range(12):
        study = cs.simulate.pairs(3000, gold=600, bias=0.4, seed=seed)
        truth = pd.Series(study.parameters["score"])
        boards = (fit(study.votes, gold, seed=1).leaderboard() for gold in (None, study.gold))
        scores.append([error_and_coverage(board, truth) for board in boards])
    alone, corrected = np.mean(scores, axis=0)
    assert corrected[0] < alone[0] / 2 and alone[1] < 0.5 and corrected[1] > 0.8


def test_without_gold_it_says_whose_view_it_is(study, ranking):
    alone = fit(study.votes)
    assert "average labeler's view" in repr(alone) and not alone.leaderboard().attrs["checked"]
    assert "gold's voters" in repr(ranking) and ranking.leaderboard().attrs["checked"]


@pytest.mark.parametrize("labelers", [8, 20])
def test_intervals_hold_where_votes_share_an_item(labelers):
    found = []
    for seed in range(15):
        study = cs.simulate.pairs(300, 8, labelers, gold=0, correlation=0.8, seed=seed)
        truth = pd.Series(study.parameters["judged"])
        tables = (study.votes, study.votes.drop(columns="item"))
        found.append([error_and_coverage(fit(t, seed=1).leaderboard(), truth)[1] for t in tables])
    shared, apart = np.mean(found, axis=0)
    assert 0.83 < shared < 0.97 and apart < shared - 0.05


def test_copies_of_every_vote_add_nothing(study):
    assert width(fit([study.votes] * 4, seed=1)) == pytest.approx(
        width(fit(study.votes, seed=1)), rel=0.08
    )
    one = study.votes[study.votes["labeler"] == 0]
    others = [one.assign(labeler=n) for n in range(4)]
    assert width(fit(others, seed=1)) > 0.95 * width(fit(one, seed=1))


def test_intervals_hold_where_one_answer_meets_every_rival():
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        quality = rng.normal(size=(25, 10))  # The systems are equal, but their answers aren't.
        item, left, right = np.nonzero(np.broadcast_to(1 - np.eye(10), (25, 10, 10)))
        won = rng.random(len(item)) < expit(2 * (quality[item, left] - quality[item, right]))
        votes = {"item": item, "left": left, "right": right, "winner": np.where(won, left, right)}
        found.append(fit(pd.DataFrame(votes), seed=1).leaderboard().eval("low < 0 < high").mean())
    assert np.mean(found) > 0.85


def test_a_judge_who_is_the_gold_is_not_counted_twice(study):
    votes = study.votes[study.votes["labeler"] == 0][:400]
    alone, twice = fit(votes, seed=1), fit(votes, votes.set_index("item")["winner"], seed=1)
    assert twice.diagnostics.converged and width(twice) > 0.9 * width(alone)


def test_gold_overrules_judges_who_guess(study):
    noise = np.random.default_rng(0).choice(["left", "right"], len(study.votes))
    ranking = fit(study.votes.assign(winner=noise), study.truth, seed=1)
    error, coverage = error_and_coverage(
        ranking.leaderboard(), pd.Series(study.parameters["score"])
    )
    assert error < 0.12 and coverage > 0.6


def test_poor_labelers_are_flagged():
    votes = cs.simulate.pairs(2000, 8, 8, gold=0, correlation=0, seed=3).votes
    rng = np.random.default_rng(0)
    flipped = votes["winner"].replace({"left": "right", "right": "left"})
    guessed = rng.choice(["left", "right"], len(votes))
    lazy = votes["winner"].mask(rng.random(len(votes)) < 0.7, "right")
    own = [votes["labeler"] == n for n in range(3)]
    ranking = fit(votes.assign(winner=np.select(own, [flipped, guessed, lazy], votes["winner"])))
    assert ranking.labelers["flag"][:3].tolist() == ["contrary", "uninformative", "favours right"]
    assert "'2' favours the second" in repr(ranking)


def test_a_broken_system_is_not_pulled_toward_the_rest():
    rng = np.random.default_rng(0)
    score = np.append(-4, rng.normal(0, 0.3, 29))
    left, right = np.nonzero(1 - np.eye(30))
    won = rng.random(len(left)) < expit(score[left] - score[right])
    votes = pd.DataFrame({"left": left, "right": right, "winner": np.where(won, left, right)})
    assert fit(votes, seed=1).leaderboard().loc[0, "low"] < -3.8


def test_labelers_with_three_votes_each_converge_on_the_plain_scores():
    votes = cs.simulate.pairs(9000, 10, 1, gold=0, seed=1).votes.drop(columns="item")
    ranking = fit(votes.assign(labeler=votes.index % 3000), seed=1, draws=200)
    assert ranking.diagnostics.converged
    assert error_and_coverage(ranking.leaderboard(), plain_scores(votes))[0] < 0.07


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (round_robin("abc") + round_robin("xy"), "2 groups that were never compared.*'x', 'y'"),
        (round_robin("abc") + [("z", "a", "z"), ("b", "z", "z")] * 30, "never lost or tied: 'z'"),
        ([*round_robin("abc"), ("a", "a", "a")], "a system against itself"),
        ([("p", "q", "left")], "never won or tied: 'q'"),
        ([("p", "q", "tie"), ("q", "p", "tie")], "One side never wins"),
    ],
)
def test_degenerate_votes_give_a_finite_answer_and_a_warning(rows, warning):
    with pytest.warns(cs.CrowdstanWarning) as caught:
        ranking = fit(table(*rows), seed=1)
    assert pd.Series([str(w.message) for w in caught]).str.contains(warning).any()
    assert ranking.diagnostics.converged and (ranking.leaderboard().abs() < 15).all(axis=None)


@pytest.mark.parametrize(("wins", "sure"), [(124, False), (190, True)])
def test_a_baseline_that_never_changes_sides_needs_more_than_a_position_bias(wins, sure):
    rows = [
        ("base", rival, w) for rival in "xyz" for w in ["left"] * wins + ["right"] * (200 - wins)
    ]
    with pytest.warns(cs.CrowdstanWarning, match="never change sides"):
        base = fit(table(*rows), seed=1).leaderboard().loc["base"]
    assert base["rank"] == 1 and (base["low"] > 0) == (base["rank_high"] == 1) == sure


def test_a_fit_is_repeatable_and_survives_saving(study, ranking, tmp_path):
    ranking.save(tmp_path / "fit.nc")
    loaded = cs.load(tmp_path / "fit.nc")
    for other in (loaded, fit(study.votes, study.gold, seed=ranking.seed)):
        pd.testing.assert_frame_equal(other.leaderboard(), ranking.leaderboard())
        pd.testing.assert_frame_equal(other.labelers, ranking.labelers)
    assert repr(loaded) == repr(ranking) and loaded.votes.to_frame().equals(study.votes)
    assert loaded.to_arviz()["log_likelihood"]["outcome"].equals(
        ranking.to_arviz()["log_likelihood"]["outcome"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gibbs"}, "Unknown method for RankingModel"),
        ({"columns": {}}, "belongs to read_pairs"),
        ({"method": "cavi", "adapt_delta": 0.9}, "option of 'nuts'"),
    ],
)
def test_wrong_options_are_named(study, options, message):
    with pytest.raises(cs.InputError, match=message):
        fit(study.votes, **options)


def test_too_few_steps_are_reported(study):
    with pytest.warns(cs.ConvergenceWarning):
        assert not fit(study.votes, iterations=1).diagnostics.converged


@pytest.fixture(scope="module")
def arena(real):
    data = real.arena()
    people = data.votes.drop_duplicates("item").assign(winner=data.truth.to_numpy())
    return cs.read_pairs(data.votes), data.truth, plain_scores(people)


@pytest.mark.parametrize(("gold", "most"), [(300, 0.15), (1000, 0.11)])
def test_arena(arena, gold, most):
    votes, of_people, truth = arena
    fits = [fit(votes, of_people.sample(gold, random_state=n), seed=n) for n in range(20)]
    error, coverage = np.mean([error_and_coverage(f.leaderboard(), truth) for f in fits], axis=0)
    assert error <= most and coverage >= 0.85
    assert "'gpt-3.5-turbo' favours the first" in repr(fits[0])


def test_with_all_gold_arena_gives_the_peoples_own_scores(arena):
    votes, of_people, truth = arena
    assert error_and_coverage(fit(votes, of_people, seed=1).leaderboard(), truth)[0] < 0.02


@quiet
def test_readability(real):
    data = real.readability()
    scores = fit(data.votes, seed=1).leaderboard()["score"]
    assert spearmanr(scores, data.truth[scores.index]).statistic >= 0.486


def test_llmfaos_crowd_and_judges_rank_alike(real):
    crowd, judges = (fit(real.llmfao(judges=j).votes, seed=1) for j in (False, True))
    assert (len(crowd.votes), len(crowd.labelers), len(judges.labelers)) == (8931, 124, 2)
    assert crowd.leaderboard()["score"].corr(judges.leaderboard()["score"]) > 0.6


def test_a_file_of_format_3_opens_with_its_leaderboard():
    folder = Path(__file__).parents[1] / "fixtures" / "format-3"
    saved = pd.read_csv(folder / "ranking.csv", index_col="system")
    pd.testing.assert_frame_equal(cs.load(folder / "ranking.nc").leaderboard(), saved)


def test_a_sensitivity_analysis_has_its_log_prior():
    study = cs.simulate.pairs(300, 5, 3, gold=60, seed=1)
    data = fit(study.votes, study.gold, seed=1).to_arviz()
    for name, density in (("stretch", norm(1, 0.5)), ("bias_sd", lognorm(1, scale=0.2))):
        gaps = data.log_prior[name] - density.logpdf(data.posterior[name])
        assert np.ptp(gaps.to_numpy()) < 1e-9
    sensitivity = getattr(az, "psense", None) or az.psens
    assert (sensitivity(data, var_names=["score", "stretch"])["score"] > 0).all()
