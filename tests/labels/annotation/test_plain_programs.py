"""The readable programs run under a bare cmdstanpy, and the tuned ones are held to them."""

import gc
import pickle
import re
import subprocess
from pathlib import Path

import arviz as az
import cmdstanpy
import numpy as np
import pandas as pd
import pytest
from helpers import check_same_posterior, mean_of, sd_of, short_chains
from scored_crowd import scored_crowd, scores_by_class

import crowdstan as cs
from crowdstan._inference.engines.approximations import pareto_k
from crowdstan._inference.engines.cmdstan.build import executable
from crowdstan._inference.stan_data import Program

pytestmark = short_chains
SMALL = cs.simulate.crowd(60, 4, 2, gold=20, seed=1)
SHORT = {"seed": 1, "chains": 2, "warmup": 100, "draws": 100}
POOLED = {"skill_sd": 0.6, "concentration": 25, "class_prior": [4, 2, 1], "look_alike_strength": 12}
UNPOOLED = {"pooling": False, "look_alikes": False, "gold_by_class": True}
TWINS = {
    "yes-no": (cs.YesNoModel((2, 1.5), class_prior=[4, 2, 1]), "yes-no"),
    "dawid-skene": (cs.DawidSkeneModel(1 + 2 * np.eye(3)), "full"),
    "crowd": (cs.CrowdModel(**POOLED, robust=False), "both"),
    "unpooled": (cs.CrowdModel(**UNPOOLED, robust=False), "both"),
}


@pytest.mark.parametrize(("model", "kind"), TWINS.values(), ids=TWINS)
def test_the_tuned_program_and_gibbs_match_the_readable_one(model, kind):
    crowd = cs.simulate.crowd(60, 3, 3, gold=24, kind=kind, seed=3)
    code, options = model.stan_code(), {"seed": 1, "chains": 4, "draws": 1000}
    assert "pi ~ dirichlet" in code and "log_sum_exp" in code and "#include" not in code
    plain = model.fit(crowd.votes, crowd.gold, stan_code=code, adapt_delta=0.95, **options)
    for method in ("nuts", "gibbs"):
        fit = model.fit(crowd.votes, crowd.gold, method=method, **options)
        for name in fit.posterior:
            gaps = np.abs(mean_of(fit, name) - mean_of(plain, name))
            # A seed gives other draws on another processor, so allow for each run's own noise.
            noise = np.hypot(*(az.mcse(f.posterior[[name]])[name].values for f in (fit, plain)))
            assert (gaps < 0.1 * sd_of(plain, name) + 3 * noise).all(), (method, name)
            assert np.median(gaps / sd_of(plain, name)) < 0.1, (method, name)
            scale = np.log if name == "concentration" else np.positive  # Its own tail is heavy.
            spans = [
                scale(f.posterior[name]).quantile([0.1, 0.9], ["chain", "draw"]).diff("quantile")
                for f in (fit, plain)
            ]
            assert np.median(spans[0] / spans[1]) == pytest.approx(1, abs=0.12), (method, name)


@pytest.mark.parametrize("pooled", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_readable_program_takes_scores(pooled, classes):
    if classes == 2:
        scores, labels, truth = scored_crowd(60)
        votes = pd.concat([scores, labels])
    else:
        votes, truth = scores_by_class(40)
    model = cs.CrowdModel(pooling=pooled, look_alikes=pooled, robust=False)
    how = {"gold": truth[:30], "seed": 1, "chains": 2, "draws": 1000}
    plain = model.fit(votes, stan_code=model.stan_code(), **how)
    check_same_posterior(plain, model.fit(votes, method="gibbs", **how))


def test_code_and_data_run_under_a_bare_cmdstanpy_with_the_remedies():
    model = cs.CrowdModel()
    votes = pd.read_csv(Path(__file__).parents[2] / "fixtures/crowds/clique.csv").query(
        "item < 400"
    )
    assert model.stan_data(votes)["weight"].sum() < len(votes)  # The copies count once.
    program = executable(Program("plain_crowd", (), model.stan_code()))
    fit = model.fit(votes, method="cavi")
    named = {"confusion": mean_of(fit, "confusion")}  # A random start may swap the classes.
    bare = cmdstanpy.CmdStanModel(exe_file=program).sample(
        model.stan_data(votes), chains=1, iter_warmup=200, iter_sampling=200, seed=1, inits=named
    )
    ours = mean_of(fit, "pi")
    np.testing.assert_allclose(bare.stan_variable("pi").mean(axis=0), ours, atol=0.04)


def test_bbmc_gives_its_program_and_data(opinions):
    model = cs.PreferenceModel(max_preferences=2)
    stan = cmdstanpy.CmdStanModel(exe_file=executable(Program("preference", (), model.stan_code())))
    assert (
        stan.optimize(
            model.stan_data(opinions.votes, opinions.features), seed=1, jacobian=True
        ).gamma.size
        == 6
    )


def test_an_edited_programs_quantities_reach_the_posterior(tmp_path):
    model = cs.DawidSkeneModel()
    code = model.stan_code().replace("data {", "data {\n  real tested;", 1)
    (tmp_path / "mine.stan").write_text(
        code + "generated quantities { vector[K] n = tested * pi; }"
    )
    edits = {"stan_code": tmp_path / "mine.stan", "stan_data": {"tested": 500}}
    model.fit(SMALL.votes, SMALL.gold, **edits, **SHORT).save(tmp_path / "fit.nc")
    fit = cs.load(tmp_path / "fit.nc")
    np.testing.assert_allclose(mean_of(fit, "n"), 500 * mean_of(fit, "pi"), rtol=1e-5)
    assert fit.diagnostics.rhat["n[0]"] == pytest.approx(
        fit.diagnostics.rhat.filter(like="pi[").iloc[0], 1e-3
    )
    assert "was edited" in repr(fit) and fit.cmdstan is None
    with pytest.raises(cs.InputError, match="Stan rejected the program"):
        model.fit(SMALL.votes, stan_code=code.replace("log_sum_exp", "lse"))


def test_cmdstans_own_result_lasts_as_long_as_the_fit():
    fit = cs.DawidSkeneModel().fit(SMALL.votes, SMALL.gold, **SHORT)
    assert (
        "divergent transitions" in fit.cmdstan.diagnose() and "lp__" in fit.cmdstan.summary().index
    )
    assert pickle.loads(pickle.dumps(fit)).cmdstan is None
    file = Path(fit.cmdstan.csv_files[0])
    del fit
    gc.collect()
    assert not file.exists()


def test_a_kept_run_repeats_from_its_files_even_with_a_comma_in_the_path(tmp_path):
    fit = cs.DawidSkeneModel().fit(SMALL.votes, SMALL.gold, output_dir=tmp_path / "a,b", **SHORT)
    (folder,) = (tmp_path / "a,b").iterdir()
    output = sorted(folder.glob("*.csv"))[0].read_text()
    seed = re.search(r"seed = (\d+)", output)[1]
    command = "./dawid_skene sample num_warmup=100 num_samples=100 data file=data.json id=1 "
    command += f"init=inits-1.json random seed={seed} output file=again.txt"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    rows = [row for row in (folder / "again.txt").read_text().splitlines() if row[0] != "#"]
    assert float(rows[-1].split(",")[0]) == pytest.approx(
        fit.cmdstan.method_variables()["lp__"][-1, 0]
    )


def test_stans_options_pass_through_and_shallow_trees_are_reported():
    fit = cs.DawidSkeneModel().fit(SMALL.votes, max_treedepth=1, parallel_chains=1, **SHORT)
    assert fit.diagnostics.saturated == 200 and "max_treedepth=3" in repr(fit)
    np.testing.assert_allclose(
        fit.diagnostics.min_ebfmi,
        np.min(az.bfmi(fit.cmdstan.method_variables()["energy__"].T)),
        0.02,
    )
    how = {"eta": 0.1, "grad_samples": 2, "tol_rel_obj": 0.5}
    advi = cs.DawidSkeneModel().fit(SMALL.votes, method="advi", **how).cmdstan
    assert {name: getattr(advi.config.method_config, name) for name in how} == how
    assert advi.eta == 0.1


def test_inits_name_the_readable_parameters():
    fit = cs.DawidSkeneModel().fit(SMALL.votes, SMALL.gold, inits={"pi": [0.5, 0.5]}, **SHORT)
    assert fit.cmdstan.stan_variable("pi").shape == (200, 2)
    with pytest.raises(cs.InputError, match="Did you mean 'confusion'"):
        cs.DawidSkeneModel().fit(SMALL.votes, inits={"confusions": 1})


def test_advi_stops_when_it_has_converged_and_not_before():
    def fit(**how):
        return cs.DawidSkeneModel().fit(SMALL.votes, SMALL.gold, method="advi", seed=1, **how)

    warm, cold = fit(iterations=150), fit(cold_start=True)
    assert warm.diagnostics.converged and len(warm.diagnostics.elbo) < 6
    assert cold.diagnostics.converged
    np.testing.assert_allclose(mean_of(cold, "pi"), mean_of(warm, "pi"), atol=0.06)
    assert not fit(cold_start=True, iterations=3).diagnostics.converged


@pytest.mark.parametrize("sd", [0.3, 1, 3])
def test_pareto_k_is_arvizs(sd):
    ratios = np.random.default_rng(1).normal(0, sd, 1000)
    if not hasattr(az, "psislw"):
        pytest.skip("ArviZ 1.x has it under another name")
    assert pareto_k(ratios) == pytest.approx(float(az.psislw(ratios)[1]), abs=1e-6)


def test_a_poor_approximation_says_so(real):
    data = real.catalina()
    with pytest.warns(cs.CrowdstanWarning, match="Pareto k is"):
        fit = cs.CrowdModel().fit(data.votes, data.gold, method="advi", seed=1)
    assert fit.diagnostics.pareto_k > 0.7 and "far from the posterior" in repr(fit)
    assert "unreliable" in str(fit.diagnostics) and "converged" not in repr(fit)


def test_pathfinder_that_was_cut_short_has_not_converged():
    model, how = cs.DawidSkeneModel(), {"method": "pathfinder", "seed": 1}
    assert model.fit(SMALL.votes, SMALL.gold, **how).diagnostics.converged
    assert not model.fit(SMALL.votes, SMALL.gold, iterations=1, **how).diagnostics.converged


def test_no_chain_is_trapped_by_its_start_in_a_crowd_of_hundreds(real):
    votes = real.truth_inference("CF").votes
    fit = cs.CrowdModel().fit(votes, seed=1, warmup=20, draws=4, max_treedepth=5)
    assert fit.cmdstan.step_size.min() > 1e-3
