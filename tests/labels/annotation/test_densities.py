"""Stan's log densities, on both kernels, against the models written out longhand."""

import itertools
from pathlib import Path

import cmdstanpy
import numpy as np
import pytest
from helpers import task_of, vote_probability
from scipy import stats
from scipy.special import logsumexp, softmax

import crowdstan as cs
from crowdstan._inference.engines.cmdstan.build import executable
from crowdstan._labels.annotation.ascent import coordinate_ascent


@pytest.fixture
def program(monkeypatch):
    def load(name, kernel):
        monkeypatch.setenv("CROWDSTAN_KERNEL", kernel)
        return cmdstanpy.CmdStanModel(exe_file=executable(name))

    return load


def job_for(model, crowd, classes):
    task = task_of(model, cs.read_votes(crowd.votes, classes=range(classes)), crowd.gold)
    return task.spec.stan_job(
        task.problem, coordinate_ascent(task.spec, task.problem, sweeps=5).factors
    )


def random_point(job, seed):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(centre, sd) for name, (centre, sd) in job.starts.items()}


def log_prob(stan, job, point):
    """The density, then its gradient."""
    return stan.log_prob(point, job.data, sig_figs=17).to_numpy()[0]


def values_at(stan, job, point):
    """Stan's variables at the point, and the same under their public names."""
    options = {"chains": 1, "iter_sampling": 1, "sig_figs": 17, "show_progress": False}
    fixed = stan.sample(job.data, inits=point, fixed_param=True, adapt_engaged=False, **options)
    variables = {name: value[None] for name, value in fixed.stan_variables().items()}
    return variables, {name: value[0, 0] for name, value in job.decode(variables).items()}


def reparam_jacobian(raw, counts):
    """By finite differences of the map in stan/functions/reparam.stan."""
    tail, variance = 0.5 / counts, 1 / (counts + 1)
    slope = np.sqrt((variance[:, 1:] + variance[:, :1]) / 2)

    def reparam_log_odds(x):
        above = np.exp(2 * np.arcsinh(x / 2))
        return slope * x - tail[:, 1:] / above + tail[:, :1] * above

    return np.log((reparam_log_odds(raw + 1e-5) - reparam_log_odds(raw - 1e-5)) / 2e-5).sum()


def log_dirichlet(p, alpha):
    """The density of the rows' log-odds, whose Jacobian is the product of the probabilities."""
    rows = zip(*(a.reshape(-1, p.shape[-1]) for a in np.broadcast_arrays(p, alpha)), strict=True)
    return sum(stats.dirichlet.logpdf(row, prior) for row, prior in rows) + np.log(p).sum()


def by_enumeration(crowd, weights, **answers):
    """log p(votes, gold), summed over every joint assignment of classes to items."""
    terms, size = [], len(weights[0])
    for classes in itertools.product(range(size), repeat=len(weights)):
        chances = [weights[item][k] for item, k in enumerate(classes)]
        chances += [
            vote_probability(v, classes[v.item], **answers) for v in crowd.votes.itertuples()
        ]
        if min(chances) > 0:
            terms.append(np.log(chances).sum())
    return logsumexp(terms)


@pytest.mark.parametrize("classes", [2, 4, 11])
@pytest.mark.parametrize(
    ("model", "kind"),
    [(cs.YesNoModel(), "yes-no"), (cs.DawidSkeneModel(), "full"), (cs.CrowdModel(), "both")],
)
def test_kernels_agree_in_density_and_gradient(program, model, kind, classes):
    job = job_for(model, cs.simulate.crowd(40, 3, classes, gold=8, kind=kind, seed=1), classes)
    point = random_point(job, 1)
    builds = [program(job.program, kernel) for kernel in ("cpp", "stan")]
    uses_header = [b"scores_from_logs" in Path(stan.exe_file).read_bytes() for stan in builds]
    assert uses_header == [True, False]
    tuned, plain = (log_prob(stan, job, point) for stan in builds)
    np.testing.assert_allclose(tuned, plain, rtol=1e-9, atol=1e-9)


def test_kernels_agree_where_an_items_product_underflows(program):
    crowd = cs.simulate.crowd(3, 600, 3, kind="yes-no", labelers_per_item=600, questions=3, seed=1)
    job = job_for(cs.YesNoModel(), crowd, 3)
    point = random_point(job, 1)
    tuned, plain = (log_prob(program(job.program, k), job, point) for k in ("cpp", "stan"))
    np.testing.assert_allclose(tuned, plain, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("kernel", ["cpp", "stan"])
@pytest.mark.parametrize(
    ("model", "kind"), [(cs.YesNoModel, "yes-no"), (cs.DawidSkeneModel, "full")]
)
def test_two_stages_equal_the_enumerated_joint_model(program, model, kind, kernel):
    crowd = cs.simulate.crowd(6, 2, 3, gold=2, kind=kind, seed=2)
    job = job_for(model(), crowd, 3)
    stan, gaps = program(job.program, kernel), []
    for seed in range(3):
        point = random_point(job, seed)
        answers = values_at(stan, job, point)[1]
        pi = answers.pop("pi")
        ((name, value),) = answers.items()
        rows = np.stack([value, 1 - value], axis=-1) if kind == "yes-no" else value
        weights = [pi * np.eye(3)[crowd.gold[i]] if i in crowd.gold else pi for i in range(6)]
        expected = by_enumeration(crowd, weights, **answers)
        expected += log_dirichlet(rows, 0.5) + log_dirichlet(pi, 1.0)
        for block in (name, "pi"):
            expected += reparam_jacobian(point[f"{block}_raw"], job.data[f"{block}_counts"])
        gaps.append(log_prob(stan, job, point)[0] - expected)
    assert np.ptp(gaps) < 1e-6  # Stan drops a constant.


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize(
    ("switches", "kernel"),
    [({}, "cpp"), ({}, "stan"), ({"look_alikes": False}, "cpp"), ({"pooling": False}, "cpp")],
    ids=str,
)
def test_crowd_density_matches_the_enumerated_model(program, kernel, switches, by_class):
    crowd, model = (
        cs.simulate.crowd(5, 2, 3, gold=2, seed=4),
        cs.CrowdModel(**switches, gold_by_class=by_class, robust=False),
    )
    job, eye = job_for(model, crowd, 3), np.eye(3)
    stan, data, gaps = program(job.program, kernel), job.data, []
    right_first = np.argsort(-eye, axis=1, kind="stable")
    for seed in range(3):
        point = random_point(job, seed)
        values = values_at(stan, job, point)[1]
        pi, passes_for = values["pi"], values.get("look_alike", eye)
        expected = log_dirichlet(pi, 1.0)
        for block in ("apparent", "reverse") if model.look_alikes else ("pi",):
            expected += reparam_jacobian(point[f"{block}_raw"], data[f"{block}_counts"])
        if model.look_alikes:
            expected += log_dirichlet(passes_for, 8 * eye + 1 / 3)

        prior = np.tile(0.5 + 2 * eye, (2, 1, 1))
        if model.pooling:
            precision = data["skill_spread"] ** -2
            mean = np.average(point["skill"], weights=precision)
            level = mean * np.sqrt(precision.sum() / (2 + 3 / 2))
            skill, odds = point["skill"] - mean + level, point["crowd"].reshape(2, 3).T + level
            expected += stats.norm.logpdf(skill).sum()
            expected += stats.norm.logpdf(point["log_concentration"][0], np.log(10))
            gaps_prior = stats.multivariate_normal(np.full(2, -1 - np.log(2)), np.eye(2) + 1)
            expected += gaps_prior.logpdf(odds).sum()
            logits = np.zeros((3, 3))
            np.put_along_axis(logits, right_first[:, 1:], odds, axis=1)
            shares = softmax(logits + skill[:, None, None] * eye, axis=2)
            prior = 0.4 / 3 + np.exp(point["log_concentration"][0]) * shares
        expected += log_dirichlet(values["confusion"], prior)
        counts = np.take_along_axis(prior, right_first[None], axis=2).reshape(6, 3)
        counts = counts + data["expected_votes"].reshape(3, 6).T
        expected += reparam_jacobian(point["raw"].reshape(2, 6).T, counts)

        gold = passes_for if model.gold_by_class else pi[:, None] * passes_for
        weights = [gold[crowd.gold[i]] if i in crowd.gold else pi @ passes_for for i in range(5)]
        expected += by_enumeration(crowd, weights, confusion=values["confusion"])
        gaps.append(log_prob(stan, job, point)[0] - expected)
    assert np.ptp(gaps) < 1e-6


def test_kernel_gradient_matches_finite_differences(program):
    job = job_for(cs.YesNoModel(), cs.simulate.crowd(30, 2, 5, kind="yes-no", seed=1), 5)
    stan, point = program(job.program, "cpp"), random_point(job, 1)
    direction = random_point(job, 2)
    ahead, behind = (
        log_prob(stan, job, {name: point[name] + step * direction[name] for name in point})[0]
        for step in (1e-5, -1e-5)
    )
    flat = np.concatenate([direction["theta_raw"].ravel(), direction["pi_raw"].ravel()])
    assert log_prob(stan, job, point)[1:] @ flat == pytest.approx((ahead - behind) / 2e-5, rel=1e-5)


@pytest.mark.parametrize(
    ("model", "name", "place"),
    [(cs.CrowdModel(), "log_concentration", 0), (cs.CrowdModel(ordered=True), "pool", 3 * 3)],
    ids=["pooled", "ordered"],
)
def test_there_is_no_density_at_a_concentration_where_rounding_would_trap_a_chain(
    program, model, name, place
):
    job = job_for(model, cs.simulate.crowd(20, 3, 3, seed=1), 3)
    stan = program(job.program, "cpp")
    point = random_point(job, 1)
    point[name][place] = np.log(1e8)
    assert np.isfinite(log_prob(stan, job, point)[0])
    point[name][place] = np.log(1e12)
    assert log_prob(stan, job, point)[0] == -np.inf
