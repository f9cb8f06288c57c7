"""The latent class model: published tables, calibration, effects on real sets, and speed.

Arguments choose the parts. The tables are read from ``studies/`` in ``CROWDSTAN_DATA``.
"""

import os
import sys
import warnings
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
from common import show, timed
from scipy import stats

import crowdstan as cs
from crowdstan._labels.latent_class.quadrature import Nodes

STUDIES = Path(os.environ["CROWDSTAN_DATA"], "studies")
PRIORS = {
    "sensitivity": {"serology": (21.96, 5.49), "stool": (4.44, 13.31)},
    "specificity": {"serology": (4.1, 1.76), "stool": (71.25, 3.75)},
}
# The model that is nearest to the source's, and its prevalences, sensitivities and specificities.
REFERENCES = {
    "dentistry": (
        cs.LatentClassModel(),
        [0.179, 0.40, 0.65, 0.62, 0.42, 0.86, 0.981, 0.871, 0.980, 0.944, 0.669],
    ),
    "myocardial": (cs.DawidSkeneModel(), [0.458, 1.0, 0.79, 0.83, 0.77, 0.80, 0.80, 0.97, 1.0]),
    "hiv": (cs.DawidSkeneModel(), [0.540, 1.0, 0.571, 0.913, 1.0, 0.970, 0.964, 1.0, 0.920]),
    "carcinoma": (cs.DawidSkeneModel(), []),
    "strongyloides": (cs.DawidSkeneModel(**PRIORS), [0.77, 0.89, 0.30]),
    "tuberculosis": (cs.DawidSkeneModel(), [0.027, 0.717, 0.966, 0.969, 0.993, 0.984]),
}


def classic(name):
    table = pd.read_csv(STUDIES / f"{name}.csv")
    table = table.loc[table.index.repeat(table.pop("n"))].reset_index(drop=True)
    groups = table.pop("group") if "group" in table else None
    return cs.read_votes(table, format="wide"), groups


def rates(fit):
    """Draws of the prevalences, the sensitivities and the specificities."""
    draws = fit.posterior.stack(sample=("chain", "draw"))
    shares = draws.get("group_pi", draws["pi"]).sel(true_class=1).to_numpy()
    found = {f"prevalence {g}": own for g, own in enumerate(np.atleast_2d(shares))}
    for name, k in (("sensitivity", 1), ("specificity", 0)):
        for labeler, own in zip(fit.votes.labelers, draws["confusion"][:, k, k], strict=True):
            found[f"{name} {labeler}"] = own.to_numpy()
    return pd.DataFrame(found)


def tables():
    for name, (model, reference) in REFERENCES.items():
        votes, groups = classic(name)
        fit = model.fit(votes, groups=groups, method="nuts", seed=1, adapt_delta=0.95)
        draws = rates(fit)
        table = draws.quantile([0.05, 0.95]).T.assign(mean=draws.mean())
        table["reference"] = pd.Series(reference, table.index[: len(reference)], dtype=float)
        table["outside"] = (table["reference"] < table[0.05]) | (table["reference"] > table[0.95])
        show(f"{name}: {fit.diagnostics}", table)
        total = fit.to_arviz().log_likelihood["votes"].sum("item")
        print(f"The greatest log-likelihood of a draw is {float(total.max()):.2f}.")


def dentistry():
    votes, _ = classic("dentistry")
    rows = {}
    for model in (cs.DawidSkeneModel(), cs.LatentClassModel()):
        model.fit(votes, method="nuts", seed=0)
        for seed in (1, 2, 3):
            fit, seconds = timed(lambda m=model, s=seed: m.fit(votes, method="nuts", seed=s))
            data = fit.to_arviz(posterior_predictive=True)
            answers = data.posterior_predictive["answer"].to_numpy().reshape(-1, 3869, 5)
            rows[type(model).__name__, seed] = {
                "seconds": seconds,
                "of NUTS": fit.timing.inference,
                "all positive": answers.all(axis=2).sum(axis=1).mean(),
                "elpd": az.loo(data, pointwise=True)["loo_i" if az.__version__ < "1" else "elpd_i"]
                .sum()
                .item(),
                "R-hat": fit.diagnostics.max_rhat,
                "divergences": fit.diagnostics.divergences,
            }
    show("Dentistry", pd.DataFrame(rows).T)


def design(items, labelers, rng):
    item, labeler = np.divmod(np.arange(items * labelers), labelers)
    covariates = {"x": rng.normal(size=len(item)), "w": rng.integers(2, size=items)[item]}
    return pd.DataFrame({"item": item, "labeler": labeler, **covariates})


def calibration(studies=400):
    """Simulation-based calibration: the ranks of prior draws among their posteriors' draws."""
    rng = np.random.default_rng(0)
    model = cs.LatentClassModel("x", "w")
    votes = design(60, 5, rng).assign(label=rng.integers(2, size=300))
    data = model.fit(votes, seed=1, draws=50).to_arviz(prior=True)
    places = {
        "pi": (1,),
        "confusion": (0, 1, 1),
        "accuracy_effect": (0,),
        "prevalence_effect": (0, 0),
        **dict.fromkeys(("difficulty_sd", "skill_sd", "labeler_sd"), ()),
    }
    ranks = []
    for s in range(studies):
        labels = data.prior_predictive["answer"][0, s].to_numpy().astype(int)
        own = cs.read_votes(votes.assign(label=labels), classes=[0, 1])
        drawn = model.fit(own, seed=s, chains=2, warmup=300, draws=400).posterior
        ranks.append(
            {
                name: (drawn[name].values[..., *at] < data.prior[name].values[0, s][at]).mean()
                for name, at in places.items()
            }
        )
    ranks = pd.DataFrame(ranks)
    table = {
        "p of uniform ranks": ranks.apply(lambda own: stats.kstest(own, "uniform").pvalue),
        "90% intervals cover": ((ranks - 0.5).abs() < 0.45).mean(),
    }
    show(f"Simulation-based calibration, {studies} studies", table)


def coverage(studies=40):
    """Five tests with a probit random effect, so neither model is the true one."""
    rows = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        truth = rng.random(1000) < rng.uniform(0.2, 0.5)
        sensitivity, specificity = rng.uniform(0.65, 0.9, 5), rng.uniform(0.8, 0.97, 5)
        shared = rng.uniform(0.2, 0.5)  # The correlation of two tests' latent errors.
        noise = shared**0.5 * rng.normal(size=(1000, 1))
        noise = noise + (1 - shared) ** 0.5 * rng.normal(size=(1000, 5))
        right = stats.norm.cdf(noise) < np.where(truth[:, None], sensitivity, specificity)
        votes = cs.read_votes(pd.DataFrame((right == truth[:, None]).astype(int)), format="wide")
        for model in (cs.LatentClassModel(), cs.DawidSkeneModel()):
            fit = model.fit(votes, method="nuts", seed=seed, chains=2, draws=500)
            own = fit.labelers_by_class.xs(1, level="class")
            low, high = own["sensitivity_low"], own["sensitivity_high"]
            row = {
                "cover": ((low <= sensitivity) & (sensitivity <= high)).mean(),
                "width": (high - low).mean(),
                "bias": (own["sensitivity"] - sensitivity).mean(),
            }
            rows.append({"model": type(model).__name__} | row)
    show(f"Sensitivities in {studies} studies", pd.DataFrame(rows).groupby("model").mean())


def effects():
    formulas = {
        "bullets": "difficulty",
        "polyps": "expert",
        "faces": "confidence + log(seconds) + order",
    }
    for name, formula in formulas.items():
        truth = STUDIES / f"{name}_truth.csv"
        for gold in (None, truth):
            fit = cs.LatentClassModel(formula).fit(STUDIES / f"{name}.csv", gold, seed=1)
            seconds = fit.timing.inference + fit.timing.postprocess
            score = "all known" if gold else f"accuracy {fit.evaluate(truth).accuracy:.3f}"
            show(f"{name}, {score}, {seconds:.0f} s: {fit.diagnostics}", fit.effects, 4)


def nutpie_sampler(votes):
    """The same model and nodes, for a rectangle of votes on two classes."""
    import nutpie
    import pymc as pm

    items, labelers = votes["item"].nunique(), votes["labeler"].nunique()
    x = stats.zscore(votes["x"].to_numpy()).reshape(items, labelers)
    label = votes["label"].to_numpy().reshape(items, labelers)
    sign = np.stack([1 - 2 * label, 2 * label - 1])
    nodes = Nodes.for_votes(labelers)
    with pm.Model() as model:
        pi = pm.Dirichlet("pi", np.ones(2))
        beta = pm.Normal("accuracy_effect")
        sigma = pm.HalfNormal("difficulty_sd", 1.5)
        attenuation = (1 + 0.346 * sigma**2) ** -0.5
        crowd = pm.Gamma("advantage", 3, 1.5) + pm.ZeroSumNormal("contrast", 1.5, shape=2)
        skill = pm.LogNormal("skill_sd", np.log(0.4), 0.7) * pm.Normal("skill", shape=labelers)
        shift = beta * x.mean(axis=0)
        expected = crowd[:, None] + skill + attenuation * shift
        marginal = pm.Normal("marginal", expected, pm.LogNormal("labeler_sd", np.log(0.6), 0.7))
        log_odds = pm.Deterministic("log_odds", marginal / attenuation - shift)
        # Products of odds, as in our kernel, spare an exp and a log for each vote and node.
        against = pm.math.exp(-sign * (log_odds[:, None] + beta * x))[..., None]
        by_node = pm.math.exp(sigma * nodes.node)
        against = against * pm.math.where(sign[..., None] > 0, by_node, 1 / by_node)
        product = 1
        for j in range(labelers):
            product = product * (1 + against[:, :, j])
        pm.Potential("votes", pm.math.log(pi @ (nodes.weight / product).sum(axis=2)).sum())
    starts = {"marginal": np.full((2, labelers), 1.5)}
    compiled = nutpie.compile_pymc_model(model, initial_points=starts, jitter_rvs=set())
    how = {"chains": 4, "tune": 500, "draws": 1000, "progress_bar": False, "save_warmup": False}
    return lambda seed: nutpie.sample(compiled, seed=seed, **how).posterior


def speed():
    """The smallest bulk ESS per second of the whole call, after compiling."""
    rng = np.random.default_rng(0)
    votes = design(1000, 8, rng)
    truth = (rng.random(1000) < 0.3)[votes["item"]]
    log_odds = rng.normal(2, 0.6, (8, 2))[votes["labeler"], truth.astype(int)] + 0.5 * votes["x"]
    right = rng.logistic(size=8000) < log_odds - rng.normal(0, 1.2, 1000)[votes["item"]]
    votes["label"] = (right == truth).astype(int)
    model = cs.LatentClassModel("x")
    model.fit(votes, seed=0, warmup=20, draws=20)
    runs = {
        "crowdstan": lambda seed: model.fit(votes, seed=seed, draws=1000).posterior,
        "nutpie": nutpie_sampler(votes),
    }
    names = ["pi", "accuracy_effect", "difficulty_sd", "log_odds", "skill_sd", "labeler_sd"]
    rows = {}
    for name, run in runs.items():
        draws, seconds = timed(lambda run=run: run(1))
        ess = min(float(az.ess(draws[own].to_dataset())[own].min()) for own in names)
        sigma = float(draws["difficulty_sd"].mean())  # It shows that the posteriors agree.
        rows[name] = {"seconds": seconds, "ESS": ess, "per second": ess / seconds, "sigma": sigma}
    show("8,000 votes with a continuous covariate", pd.DataFrame(rows).T)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CrowdstanWarning)
    for part in (tables, dentistry, calibration, coverage, effects, speed):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
