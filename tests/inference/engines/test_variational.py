import itertools

import numpy as np
import pytest
from helpers import every_model, task_of, vote_probability
from scipy import stats
from scipy.special import digamma, gammaln, logsumexp

import crowdstan as cs
from crowdstan._labels.annotation.ascent import iterate
from crowdstan._labels.annotation.engines import bbvi
from crowdstan._labels.annotation.sweep import ClassWeights, first_sweep, pinned_weights, sweep
from crowdstan._labels.fitting.state import state_of
from crowdstan._reading import problem as problem_module
from crowdstan._reading.kinds.cells import as_table


@every_model
@pytest.mark.parametrize("gold", [0, 20])
@pytest.mark.parametrize("seed", range(1, 4))
def test_elbo_never_falls(model, kind, gold, seed):
    crowd = cs.simulate.crowd(120, 15, 3, gold=gold, kind=kind, labelers_per_item=3, seed=seed)
    elbo = model().fit(crowd.votes, crowd.gold, method="cavi").diagnostics.elbo
    assert np.diff(elbo).min() > -1e-8
    task = task_of(model(), crowd.votes, crowd.gold)  # A fit's own first phase stops early.
    counts = first_sweep(task.problem).counts
    elbo = iterate(task.spec, task.problem, counts, None, sweeps=1000).elbo
    assert len(elbo) > 2
    assert np.diff(elbo).min() > -1e-8


@pytest.mark.parametrize(
    "switches", [{"gold_by_class": True}, {"look_alikes": False}, {"pooling": False}]
)
def test_elbo_never_falls_with_any_switch(mixed, switches):
    elbo = cs.CrowdModel(**switches).fit(mixed.votes, mixed.gold, method="cavi").diagnostics.elbo
    assert np.diff(elbo).min() > -1e-8


def log_evidence(crowd, items, classes):
    """Of Dawid-Skene under Dirichlet(0.5), over every assignment that gold allows."""

    def integrated(counts, prior):
        size = counts.shape[-1]
        rows = gammaln(size * prior) - gammaln(size * prior + counts.sum(axis=-1))
        return rows.sum() + (gammaln(prior + counts) - gammaln(prior)).sum()

    terms = []
    for rest in itertools.product(range(classes), repeat=items - len(crowd.gold)):
        z, votes = np.array([*crowd.gold, *rest]), crowd.votes
        counts = np.zeros((votes["labeler"].nunique(), classes, classes))
        np.add.at(counts, (votes["labeler"], z[votes["item"]], votes["label"]), 1)
        terms.append(integrated(counts, 0.5) + integrated(np.bincount(z, minlength=classes), 1))
    return logsumexp(terms)


@pytest.mark.parametrize(("gold", "widest_gap"), [(30, 1e-9), (24, 1.0)])
def test_elbo_bounds_the_evidence_and_meets_it_when_all_is_gold(gold, widest_gap):
    crowd = cs.simulate.crowd(30, 4, 2, gold=gold, seed=1)
    elbo = cs.DawidSkeneModel().fit(crowd.votes, crowd.gold, method="cavi").diagnostics.elbo[-1]
    assert -1e-9 < log_evidence(crowd, 30, 2) - elbo < widest_gap


def test_blocks_and_threads_change_nothing(mixed, monkeypatch):
    whole = cs.CrowdModel().fit(mixed.votes, mixed.gold, method="cavi")
    monkeypatch.setattr(problem_module, "CACHE_VALUES", 100)
    split = cs.CrowdModel().fit(mixed.votes, mixed.gold, method="cavi")
    assert len(state_of(split).problem.blocks) > 3
    np.testing.assert_allclose(split.probabilities, whole.probabilities, atol=1e-9)


def test_each_item_can_have_class_weights_of_its_own(mixed):
    problem = task_of(cs.CrowdModel(), mixed.votes).problem
    chances = np.random.default_rng(1).dirichlet(np.ones(3), problem.n_items)
    weights = ClassWeights(np.log(chances), np.arange(problem.n_items)[::-1])
    no_evidence = np.zeros((problem.matrix.shape[1], 3))
    np.testing.assert_allclose(sweep(problem, no_evidence, weights).probabilities, chances[::-1])


def test_a_sweep_is_bayes_rule(mixed):
    problem = task_of(cs.CrowdModel(), mixed.votes).problem
    answers = {name: mixed.parameters[name] for name in ("theta", "confusion")}
    cells = {kind: np.log(kind.from_variable(answers[kind.variable])) for kind in problem.kinds}
    weights = pinned_weights(np.log(mixed.parameters["pi"]))
    found = sweep(
        problem, as_table(cells), ClassWeights(weights, problem.gold_group)
    ).probabilities[7]
    own = list(mixed.votes[mixed.votes["item"] == 7].itertuples())
    joint = [np.prod([vote_probability(v, k, **answers) for v in own]) for k in range(3)]
    joint *= mixed.parameters["pi"]
    np.testing.assert_allclose(found, joint / joint.sum())


@every_model
def test_a_warm_start_reaches_the_same_fit_sooner(model, kind):
    crowd = cs.simulate.crowd(400, 10, 3, gold=30, kind=kind, seed=1)
    earlier = model().fit(crowd.votes.iloc[:-30], crowd.gold, method="cavi")
    cold = model().fit(crowd.votes, crowd.gold, method="cavi")
    warm = model().fit(crowd.votes, crowd.gold, method="cavi", warm_start=earlier)
    assert warm.diagnostics.elbo[0] > cold.diagnostics.elbo[0]
    assert len(warm.diagnostics.elbo) < len(cold.diagnostics.elbo)
    assert (warm.labels["label"] == cold.labels["label"]).mean() > 0.99


def test_cavi_makes_draws_only_when_asked(mixed):
    fit = cs.CrowdModel().fit(mixed.votes, mixed.gold, method="cavi", draws=50)
    assert len(fit.labels) == 300 and len(fit.labelers) == 8
    assert "draws" not in vars(state_of(fit).posterior)
    assert fit.posterior.sizes["draw"] == 50


@pytest.mark.parametrize("method", ["cavi", "bbvi", "advi"])
def test_stopping_early_warns(method):
    crowd = cs.simulate.crowd(200, 10, 3, labelers_per_item=3, seed=1)
    with pytest.warns(cs.ConvergenceWarning, match="Raise iterations="):
        fit = cs.DawidSkeneModel().fit(crowd.votes, method=method, iterations=2, seed=1)
    assert not fit.diagnostics.converged


def finite_differences(function, point):
    steps = np.eye(point.size).reshape(-1, *point.shape) * 1e-5
    slopes = [(function(point + step) - function(point - step)) / 2e-5 for step in steps]
    return np.reshape(slopes, point.shape)


@pytest.mark.parametrize("target", [[4.0, 1.5], [0.5, 3.0, 7.0]], ids=["beta", "dirichlet"])
def test_bbvi_dirichlet_gradient_matches_finite_differences(target):
    target = np.array(target)[:, None]
    free = np.linspace(0.3, 2, len(target))[:, None]

    def elbo(free):
        own = np.log1p(np.exp(free[:, 0]))
        return (target[:, 0] - 1) @ (digamma(own) - digamma(own.sum())) + stats.dirichlet.entropy(
            own
        )

    found = bbvi.dirichlet_gradient(free, target, 1_000_000, np.random.default_rng(1))[0]
    np.testing.assert_allclose(found, finite_differences(elbo, free), atol=0.02)


def test_bbvi_categorical_gradient_matches_finite_differences():
    free, log_joint = np.random.default_rng(1).normal(size=(2, 4, 3))

    def elbo(free):
        p = np.log1p(np.exp(free)) / np.log1p(np.exp(free)).sum(axis=0)
        return (p * log_joint).sum() + stats.entropy(p).sum()

    found = bbvi.categorical_gradient(free, log_joint)
    np.testing.assert_allclose(found, finite_differences(elbo, free), atol=1e-7)


@pytest.mark.parametrize(
    ("model", "kind"), [(cs.YesNoModel, "yes-no"), (cs.DawidSkeneModel, "full")]
)
@pytest.mark.parametrize(("classes", "gold"), [(2, 0), (4, 40), (7, 40)])
def test_bbvi_reaches_cavis_elbo(model, kind, classes, gold):
    crowd = cs.simulate.crowd(300, 8, classes, gold=gold, kind=kind, labelers_per_item=8, seed=1)
    exact, noisy = (
        model().fit(crowd.votes, crowd.gold, method=m, seed=1) for m in ("cavi", "bbvi")
    )
    assert noisy.diagnostics.converged
    assert noisy.diagnostics.elbo[-1] == pytest.approx(exact.diagnostics.elbo[-1], abs=1.5)
    assert (noisy.labels["label"] == exact.labels["label"]).mean() > 0.95


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
def test_draws_far_out_in_a_vague_priors_tail_give_probabilities():
    crowd = cs.simulate.crowd(60, 15, 4, kind="yes-no", gold=10, labelers_per_item=3, seed=1)
    fit = cs.YesNoModel((0.01, 0.01)).fit(crowd.votes, crowd.gold, method="advi", seed=1, draws=30)
    assert np.isfinite(fit.posterior["theta"]).all()
    assert fit.probabilities.sum(axis=1).to_numpy() == pytest.approx(1)
