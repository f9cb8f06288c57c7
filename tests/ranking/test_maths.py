"""The ranking model's density, against other formulas, finite differences and Stan."""

import warnings

import numpy as np
import pandas as pd
import pytest
from ranking_prior import calibration_ranks, from_the_prior, outcome_chances, share_given_votes
from scipy import stats
from scipy.special import expit, logit, softmax

import crowdstan as cs
from crowdstan._inference.engines.cmdstan.session import session
from crowdstan._inference.engines.options import Options
from crowdstan._ranking.gaussian import Gaussian
from crowdstan._ranking.likelihood import Outcomes, lead_given_votes
from crowdstan._ranking.pooling import Pool
from crowdstan._ranking.posing import pose
from crowdstan._ranking.priors import PRIORS, Normal, Pooled
from crowdstan._ranking.quadratic import Evaluated, Layout
from crowdstan._ranking.task import RankingTask
from crowdstan._reading.pairs.gold import match_pair_gold

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def problem():
    study = cs.simulate.pairs(60, 4, gold=25, seed=1)
    votes = study.votes.assign(
        x=RNG.normal(size=180), y=RNG.normal(size=180), kind=study.votes["item"] % 2
    )
    return pose(*match_pair_gold(cs.read_pairs(votes), study.gold), ["x", "y"], "kind").problem


@pytest.fixture(scope="module")
def listed():
    study = cs.simulate.pairs(60, 4, gold=25, seed=1)
    orders = ["0 > 1 > 2", "3 > 1 = 0 > 2", "2 = 3 > 0 > 1", "1 > 3 > 0 = 2"] * 3
    lists = pd.DataFrame({"item": range(100, 112), "labeler": [0, 1, 2] * 4, "ranking": orders})
    votes = cs.read_pairs([own.assign(kind=own["item"] % 2) for own in (study.votes, lists)])
    return pose(*match_pair_gold(votes, study.gold), None, "kind").problem


@pytest.fixture(params=["problem", "listed"])
def either(request):
    return request.getfixturevalue(request.param)


def test_the_logistic_of_a_lead_is_the_expected_share_whatever_the_tie_rate():
    lead, tie = RNG.normal(0, 2, (2, 50))
    chances = np.exp(Outcomes.of(lead, tie).log_chances)
    np.testing.assert_allclose(chances, outcome_chances(expit(lead), tie), atol=1e-12)
    np.testing.assert_allclose(chances[0] + chances[1] / 2, expit(lead))
    assert np.exp(Outcomes.of(np.zeros(1), logit([0.3])).log_chances[1]) == pytest.approx(0.3)


def test_the_information_is_the_variance_of_the_gradient_and_has_no_cross_term():
    outcomes = Outcomes.of(*RNG.normal(0, 1.5, (2, 20)))
    each = np.array([outcomes.derivatives(np.eye(3)[:, [k] * 20]) for k in range(3)])
    chances = np.exp(outcomes.log_chances)
    np.testing.assert_allclose((chances * each[:, 0] ** 2).sum(axis=0), each[0, 1])
    np.testing.assert_allclose((chances * each[:, 2] ** 2).sum(axis=0), each[0, 3])
    np.testing.assert_allclose((chances * each[:, 0] * each[:, 2]).sum(axis=0), 0, atol=1e-12)


def test_knowing_the_votes_leaves_a_gold_votes_expected_share_as_it_is():
    lead, coupling = RNG.normal(0, 2, (2, 50))
    expected, observed = RNG.uniform(0.02, 0.98, (2, 50))
    given = expit(lead_given_votes(lead, expected, observed, coupling))
    np.testing.assert_allclose(given, share_given_votes(expit(lead), expected, observed, coupling))
    won, lost = (expit(lead_given_votes(lead, expected, x, coupling)) for x in (1.0, 0.0))
    np.testing.assert_allclose(expected * won + (1 - expected) * lost, expit(lead))


@pytest.mark.parametrize("members", [30, 6000])
def test_a_pools_sd_is_that_of_an_exact_grid_where_far_members_are_the_least_precise(members):
    rng = np.random.default_rng(1)
    values = rng.normal(0, 0.8, members)
    noise = 0.1 * np.cosh(values) * rng.uniform(0.8, 1.2, members)
    estimates = rng.normal(values, np.sqrt(noise))
    logs = np.linspace(-3, 2, 1000)
    variances = np.exp(2 * logs[:, None]) + noise
    exact = stats.norm.logpdf(estimates, 0, np.sqrt(variances)).sum(axis=1)
    exact += stats.norm.logpdf(logs, 0, 0.75) - np.log((1 / variances).sum(axis=1)) / 2
    found = Pool(Pooled(0, 1, 0.75), estimates, 1 / noise).typical_sd
    assert found == pytest.approx(np.exp(softmax(exact) @ logs), rel=0.002)


def test_thousands_of_systems_are_not_shrunk_too_far():
    study = cs.simulate.pairs(40_000, 4000, 1, gold=0, seed=1)
    board = cs.RankingModel().fit(study.votes, method="cavi", seed=1).leaderboard()
    truth = pd.Series(study.parameters["judged"])[board.index]
    assert (truth - truth.mean()).between(board["low"], board["high"]).mean() > 0.86


def test_the_gradient_matches_finite_differences(either):
    problem = either
    layout = Layout(problem)
    point = RNG.normal(0, 0.4, layout.size)
    variances = RNG.uniform(0.05, 0.3, layout.size)

    def height(x):
        return Evaluated(problem, layout, x, variances).log_likelihood

    numeric = [(height(point + h) - height(point - h)) / 2e-6 for h in 1e-6 * np.eye(layout.size)]
    found = Evaluated(problem, layout, point, variances).quadratic().gradient
    np.testing.assert_allclose(found, numeric, atol=1e-5)


def test_the_normal_draws_have_the_covariance_of_a_dense_inverse(problem):
    layout = Layout(problem)
    point = RNG.normal(0, 0.4, layout.size)
    likelihood = Evaluated(problem, layout, point, 0 * point).quadratic()
    rows, unit = layout.places["discrimination"], np.full(3, 3**-0.5)
    gaussian = Gaussian(likelihood, np.ones((layout.size, 1)), [(rows, unit)], likelihood.roots)
    draws = gaussian.solve(gaussian.noise(40_000, RNG))
    precision = likelihood.information.toarray() + np.eye(layout.size)
    precision[rows, rows] += 1e9 * np.outer(unit, unit)
    np.testing.assert_allclose(np.cov(draws), np.linalg.inv(precision), atol=0.025)


def test_stans_density_is_the_same(either):
    problem = either
    job = RankingTask("", problem).stan_job(Options(0))
    layout = Layout(problem)

    def ours(start):
        values = {name: np.atleast_1d(x) for name, x in start.items()}
        values["position"] = values["position_bias"] - values["position_mean"]
        values["tie"] = values["tie_logit"] - values["tie_mean"]
        values["discrimination"] = 1 + values["discrimination_raw"]
        point = np.concatenate([values[name] - PRIORS[name].mean for name in layout.places])
        total = Evaluated(problem, layout, point, 0 * point).log_likelihood
        for name, prior in (PRIORS | {"judged": Normal(0, problem.score_sd)}).items():
            if isinstance(prior, Normal):
                total += stats.norm.logpdf(values[name], *prior).sum()
                continue
            sd = start[f"{name}_sd"]
            total += stats.t.logpdf(values[name], prior.degrees, prior.mean, sd).sum()
            total += stats.lognorm.logpdf(sd, prior.sd_of_log, scale=prior.median_sd)
        return total

    starts = [job.start(np.random.default_rng(seed)) for seed in range(3)]
    with session(job, Options(0)) as stan:
        rows = [stan.model.log_prob(s, stan.data, jacobian=False, sig_figs=12) for s in starts]
    gaps = [row["lp__"].item() - ours(start) for row, start in zip(rows, starts, strict=True)]
    assert np.ptp(gaps) < 1e-4 and np.ptp(list(map(ours, starts))) > 0.5


@pytest.mark.parametrize(
    ("runs", "options"),
    [(30, {"method": "nuts", "chains": 1, "warmup": 100, "draws": 100}), (100, {"draws": 200})],
    ids=["nuts", "cavi"],
)
def test_simulation_based_calibration(runs, options):
    def fit(votes, gold, seed):
        return cs.RankingModel().fit(votes, gold, seed=seed, **options)

    ranks = calibration_ranks(fit, runs)
    assert min(stats.kstest(ranks[name], "uniform").pvalue for name in ranks) > 0.002
    assert 0.82 < ((ranks > 0.05) & (ranks < 0.95)).to_numpy().mean() < 0.96


def test_the_cpp_twin_has_the_gradient_of_the_program_that_users_get(problem):
    job = RankingTask("ranking", problem).stan_job(Options(seed=1))
    whole = job._replace(program=job.program._replace(edited=cs.RankingModel().stan_code()))
    point, found = job.start(np.random.default_rng(0)), []
    for own in (job, whole):
        with session(own, Options(seed=1)) as stan:
            found.append(stan.model.log_prob(point, stan.data, sig_figs=17).to_numpy()[0])
    assert "#include" not in whole.program.text()
    np.testing.assert_allclose(*found, rtol=1e-8, atol=1e-8)


def test_the_approximations_covariance_shortens_the_trajectories():
    study = cs.simulate.pairs(items=3000, systems=8, gold=100, seed=1)
    how = {"chains": 1, "warmup": 150, "draws": 100, "seed": 1}
    with warnings.catch_warnings(action="ignore", category=cs.ConvergenceWarning):
        fit = cs.RankingModel().fit(study.votes, study.gold, method="nuts", **how)
    assert fit.to_arviz().sample_stats["n_steps"].mean() < 25 and not fit.diagnostics.divergences


def test_stan_starts_where_scores_are_too_far_apart_for_any_doubt():
    votes, gold, truth = from_the_prior(158)
    fit = cs.RankingModel().fit(votes, gold, method="nuts", chains=1, warmup=50, draws=20, seed=158)
    assert np.ptp(truth["judged"]) > 25 and fit.leaderboard().index[0] == truth["score"].argmax()


def posed(rows, gold):
    votes = pd.DataFrame(rows, columns=["item", "labeler", "left", "right", "winner"])
    gold = pd.DataFrame(gold, columns=votes.columns)
    return pose(*match_pair_gold(cs.read_pairs(votes), gold)).problem


ORDINARY = [(i, "a", *"xy"[:: (-1) ** i], "xy"[i % 3 == 0]) for i in range(10, 40)]


def test_votes_with_swapped_sides_are_turned_to_face_as_the_gold_does():
    rows = [(0, "a", "x", "y", "x"), (0, "b", "y", "x", "x"), (1, "a", "y", "x", "x")]
    gold = [(item, "p", "x", "y", "x") for item in (0, 1)]
    np.testing.assert_allclose(posed(ORDINARY + rows, gold).gold_links.observed, 1)


def test_several_gold_votes_on_one_comparison_count_as_one():
    gold = [(10, person, "x", "y", "x") for person in "pqr"] + [(12, "p", "x", "y", "y")]
    np.testing.assert_allclose(posed(ORDINARY, gold).gold_weights, [1 / 3, 1 / 3, 1 / 3, 1])
