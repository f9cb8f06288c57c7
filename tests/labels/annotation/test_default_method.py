"""Which method the default takes, and how long chains run."""

import numpy as np
import pandas as pd
import pytest
from helpers import task_of

import crowdstan as cs
from crowdstan._inference.engines import extending, nuts, registry
from crowdstan._labels.annotation.engines import gibbs
from crowdstan._labels.annotation.engines.methods import automatic
from crowdstan._support import machine


def two_tests(people):
    """Votes that leave a ridge, along which Gibbs is slow."""
    counts = np.array([38, 2, 87, 35]) * people // 162
    results = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], counts, axis=0)
    return cs.read_votes(pd.DataFrame(results), format="wide")


@pytest.mark.parametrize("cores", [1, 64])
@pytest.mark.parametrize(
    ("sizes", "options", "method"),
    [
        ((300, 8, 3), {}, "nuts"),
        ((2000, 8, 3), {}, "gibbs"),
        ((400, 400, 5), {}, "gibbs"),
        ((400, 400, 5), {"draws": 50, "warmup": 50}, "gibbs"),
        ((400, 400, 5), {"adapt_delta": 0.9}, "nuts"),
        ((2000, 2500, 5), {}, "cavi"),
        ((3000, 1200, 56), {}, "cavi"),
    ],
)
def test_the_choice_rests_on_the_problem_alone(sizes, options, method, cores, monkeypatch):
    monkeypatch.setattr(machine, "usable_cores", lambda: cores)
    monkeypatch.setattr(registry, "slowness", lambda: 64 / cores**2)
    task = task_of(cs.CrowdModel(), cs.simulate.crowd(*sizes, seed=1).votes)
    assert automatic(task, options) == method


def test_nuts_takes_a_ridge_that_gibbs_would_creep_along():
    assert automatic(task_of(cs.DawidSkeneModel(), two_tests(5000)), {}) == "nuts"


def test_catalina_keeps_nuts_and_web_gets_gibbs(real):
    catalina, web = real.catalina(), real.truth_inference("web")
    assert automatic(task_of(cs.CrowdModel(), catalina.votes, catalina.gold), {}) == "nuts"
    fit = cs.CrowdModel().fit(web.votes, seed=1)
    assert fit.method == "gibbs" and fit.diagnostics.converged


def test_a_machine_too_small_for_the_draws_says_that_it_changed_the_method(monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 10**9)
    with pytest.warns(cs.CrowdstanWarning, match="'gibbs'.*memory.*'cavi'"):
        assert cs.CrowdModel().fit(cs.simulate.crowd(400, 400, 5, seed=1).votes).method == "cavi"


def test_a_seed_gives_the_same_fit_on_any_number_of_cores(monkeypatch):
    votes, fits = cs.simulate.crowd(600, 8, 3, seed=1).votes, []
    for cores in (1, 3):
        monkeypatch.setattr(machine, "usable_cores", lambda cores=cores: cores)
        fits.append(cs.CrowdModel().fit(votes, seed=1))
    pd.testing.assert_frame_equal(fits[0].probabilities, fits[1].probabilities, check_exact=True)


def test_gibbs_runs_on_until_it_has_mixed_unless_draws_are_given():
    model, votes = cs.DawidSkeneModel(), two_tests(1000)
    with pytest.warns(cs.ConvergenceWarning):
        assert model.fit(votes, method="gibbs", seed=1, draws=1000).diagnostics.min_ess < 100
    fit = model.fit(votes, method="gibbs", seed=1)
    assert fit.diagnostics.converged and fit.posterior.sizes["draw"] == 1000


@pytest.mark.parametrize(("cap", "value"), [("MAX_EXTENSION", 2), ("MAX_EXTENSION_WORK", 1.5)])
def test_gibbs_stops_at_its_cap_and_says_so(cap, value, monkeypatch):
    monkeypatch.setattr(extending, cap, value)
    monkeypatch.setitem(gibbs.LIMITS, "least_ess", 10**6)
    with pytest.warns(cs.ConvergenceWarning, match="extended to 2 times.*draws=4000"):
        cs.DawidSkeneModel().fit(two_tests(162), method="gibbs", seed=1)


def test_nuts_runs_again_until_it_has_mixed_unless_draws_are_given(monkeypatch):
    model, votes = cs.DawidSkeneModel(), two_tests(162)
    monkeypatch.setattr(nuts, "ESS_PER_CHAIN", 400)
    with pytest.warns(cs.ConvergenceWarning, match="effective sample size"):
        model.fit(votes, method="nuts", seed=1, draws=1000)
    fit = model.fit(votes, method="nuts", seed=1)
    assert fit.diagnostics.converged and fit.diagnostics.min_ess > 1600
    assert fit.posterior.sizes["draw"] == 1000
    lp = fit.to_arviz().sample_stats["lp"]
    np.testing.assert_array_equal(fit.cmdstan.method_variables()["lp__"].T, lp)


def test_nuts_stops_at_its_cap_and_says_so(monkeypatch):
    monkeypatch.setattr(nuts, "ESS_PER_CHAIN", 10**6)
    with pytest.warns(cs.ConvergenceWarning, match="extended to 4 times.*draws=8000"):
        cs.DawidSkeneModel().fit(two_tests(162), method="nuts", seed=1, progress=True)


def test_an_option_selects_a_method_that_takes_it():
    votes = cs.simulate.crowd(30, 4, 2, seed=1).votes
    earlier = cs.CrowdModel().fit(votes, method="cavi")
    assert cs.CrowdModel().fit(votes, warm_start=earlier).method == "cavi"


def test_the_default_gives_way_to_cavi_where_its_chains_stay_apart(monkeypatch):
    monkeypatch.setattr(extending, "MAX_EXTENSION", 1)
    rng = np.random.default_rng(0)
    truth, leniency = rng.normal(6, 2.5, 600), rng.normal(0, 0.8, 60)
    item = np.repeat(np.arange(600), 4)
    rater = np.concatenate([rng.choice(60, 4, replace=False) for _ in truth])
    grade = (truth[item] + leniency[rater] + 1.2 * rng.normal(size=len(item))).round().clip(0, 12)
    votes = pd.DataFrame({"item": item, "labeler": rater, "label": grade.astype(int)})

    with pytest.warns(cs.CrowdstanWarning, match="different modes.*ordered=True"):
        fit = cs.CrowdModel().fit(votes, seed=0)
    assert (fit.method, fit.diagnostics.converged) == ("cavi", True)
    assert "different modes" in str(fit)

    with pytest.warns(cs.ConvergenceWarning):
        asked_for = cs.CrowdModel().fit(votes, seed=0, chains=2, draws=50, warmup=20)
    assert asked_for.method == "gibbs"
