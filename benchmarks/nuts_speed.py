"""Effective samples per second beside nutpie, NumPyro and textbook Stan.

All sample the same posterior with 4 chains of 500 + 1,000 on all cores, from starts near the
right mode. The figure is the smallest bulk ESS over the parameters, by ArviZ, per second of the
whole call, as a mean over three seeds. Compiling is left out. Arguments choose the peers.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import arviz as az
import cmdstanpy
import numpy as np
import numpyro
import pandas as pd
import xarray as xr
from common import show, timed

import crowdstan as cs
from crowdstan._inference.engines.cmdstan.build import build_with_fallback
from crowdstan._inference.stan_data import Program

CHAINS, WARMUP, DRAWS = 4, 500, 1000
numpyro.set_host_device_count(CHAINS)
numpyro.enable_x64()


def labeling_stage(data):
    """The labeling stage's data, built from the tables alone. Indices start at 1."""
    classes = pd.Index(sorted(data.truth.unique()))
    votes = data.votes.assign(
        labeler=pd.factorize(data.votes["labeler"], sort=True)[0],
        question=classes.get_indexer(data.votes["question"]),
        answer=data.votes["answer"].astype(int),
    )
    is_gold = votes["item"].isin(data.gold.index)
    gold, rest = votes[is_gold], votes[~is_gold]
    prior = np.full((2, votes["labeler"].nunique(), len(classes), len(classes)), 0.5)
    true = classes.get_indexer(data.gold[gold["item"]])
    np.add.at(prior, (gold["answer"], gold["labeler"], true, gold["question"]), 1)
    return {
        "K": len(classes),
        "J": prior.shape[1],
        "N": rest["item"].nunique(),
        "V": len(rest),
        "item": pd.factorize(rest["item"])[0] + 1,
        "labeler": rest["labeler"].to_numpy() + 1,
        "question": rest["question"].to_numpy() + 1,
        "answer": rest["answer"].to_numpy(),
        "alpha": prior[1],
        "beta": prior[0],
        "rho": 1.0 + data.gold.value_counts()[classes].to_numpy(),
    }


def start(stage):
    theta = stage["alpha"] / (stage["alpha"] + stage["beta"])
    return {"theta": theta, "pi": stage["rho"] / stage["rho"].sum()}


def textbook(model, stage, seed):
    fit = model.sample(
        stage,
        chains=CHAINS,
        iter_warmup=WARMUP,
        iter_sampling=DRAWS,
        inits=start(stage),
        seed=seed,
        show_progress=False,
    )
    return {n: v.reshape(CHAINS, DRAWS, *v.shape[1:]) for n, v in fit.stan_variables().items()}


def numpyro_sampler(stage):
    import jax
    import jax.numpy as jnp
    from numpyro import distributions, infer

    counts = np.zeros((2, stage["N"], stage["J"] * stage["K"]))
    column = (stage["labeler"] - 1) * stage["K"] + stage["question"] - 1
    np.add.at(counts, (stage["answer"], stage["item"] - 1, column), 1)

    def model():
        theta = numpyro.sample("theta", distributions.Beta(stage["alpha"], stage["beta"]))
        pi = numpyro.sample("pi", distributions.Dirichlet(stage["rho"]))
        table = theta.swapaxes(1, 2).reshape(-1, stage["K"])
        scores = jnp.log(pi) + counts[1] @ jnp.log(table) + counts[0] @ jnp.log1p(-table)
        numpyro.factor("votes", jax.nn.logsumexp(scores, axis=1).sum())

    kernel = infer.NUTS(model, init_strategy=infer.init_to_value(values=start(stage)))
    mcmc = infer.MCMC(
        kernel, num_warmup=WARMUP, num_samples=DRAWS, num_chains=CHAINS, progress_bar=False
    )

    def sample(seed):
        mcmc.run(jax.random.key(seed))
        return {n: np.asarray(v) for n, v in mcmc.get_samples(group_by_chain=True).items()}

    return sample


def nutpie_sampler(build, starts):
    """``build`` defines a PyMC model. nutpie compiles it with Numba."""
    import nutpie
    import pymc

    with pymc.Model() as model:
        build(pymc)
    compiled = nutpie.compile_pymc_model(model, initial_points=starts, jitter_rvs=set())
    how = {"chains": CHAINS, "tune": WARMUP, "draws": DRAWS, "progress_bar": False}
    return lambda seed: nutpie.sample(compiled, seed=seed, save_warmup=False, **how).posterior


def nutpie_yes_no(stage):
    counts = np.zeros((2, stage["N"], stage["J"] * stage["K"]))
    column = (stage["labeler"] - 1) * stage["K"] + stage["question"] - 1
    np.add.at(counts, (stage["answer"], stage["item"] - 1, column), 1)

    def build(pymc):
        theta = pymc.Beta("theta", stage["alpha"], stage["beta"])
        pi = pymc.Dirichlet("pi", stage["rho"])
        table = theta.swapaxes(1, 2).reshape((-1, stage["K"]))
        log = pymc.math.log
        scores = log(pi) + counts[1] @ log(table) + counts[0] @ log(1 - table)
        pymc.Potential("votes", pymc.math.logsumexp(scores, axis=1).sum())

    return nutpie_sampler(build, start(stage))


def nutpie_dawid_skene(votes, prior):
    """Without gold. Every item has as many votes, so they form a rectangle."""
    item, labeler, label = (
        pd.factorize(votes[c], sort=True)[0] for c in ("item", "labeler", "label")
    )
    size = len(prior)
    columns = (labeler * size + label)[np.argsort(item)].reshape(item.max() + 1, -1)
    rows = np.tile(prior, (labeler.max() + 1, 1, 1))

    def build(pymc):
        confusion = pymc.Dirichlet("confusion", rows)
        pi = pymc.Dirichlet("pi", np.ones(size))
        table = pymc.math.log(confusion).swapaxes(1, 2).reshape((-1, size))
        picked = table[columns.ravel()]
        scores = pymc.math.log(pi) + picked.reshape((*columns.shape, size)).sum(axis=1)
        pymc.Potential("votes", pymc.math.logsumexp(scores, axis=1).sum())

    return nutpie_sampler(build, {"confusion": rows / rows.sum(axis=-1, keepdims=True)})


def row(run, names, seed):
    draws, seconds = timed(lambda: run(seed))
    series = np.concatenate(
        [np.reshape(np.asarray(draws[n]), (CHAINS, DRAWS, -1)) for n in names], 2
    )
    ess = float(az.ess(xr.Dataset({"x": (("chain", "draw", "i"), series)}))["x"].min())
    first = float(np.asarray(draws["pi"])[..., 0].mean())  # It shows that the posteriors agree.
    return {"seconds": seconds, "ESS": ess, "ESS per second": ess / seconds, "pi[0]": first}


def compare(title, names, model, votes, gold, peers):
    def ours(seed):
        options = {"chains": CHAINS, "warmup": WARMUP, "draws": DRAWS, "progress": False}
        return model.fit(votes, gold, method="nuts", seed=seed, **options).posterior

    runs = {"crowdstan": ours} | {
        n: make() for n, make in peers.items() if n in (sys.argv[1:] or peers)
    }
    for name in runs.keys() - {"textbook"}:
        runs[name](0)  # It compiles.
    table = pd.DataFrame(
        {
            name: pd.DataFrame(row(run, names, seed) for seed in (1, 2, 3)).mean()
            for name, run in runs.items()
        }
    ).T
    table["crowdstan's lead"] = table["ESS per second"]["crowdstan"] / table["ESS per second"]
    show(title, table)


def textbook_sampler(stage):
    file = Path(__file__).with_name("textbook.stan")
    program = build_with_fallback(Program("textbook", (file,)), tuned=False)
    return lambda seed: textbook(cmdstanpy.CmdStanModel(exe_file=program), stage, seed)


def main():
    data = cs.datasets.catalina()
    stage = labeling_stage(data)
    makers = {"nutpie": nutpie_yes_no, "NumPyro": numpyro_sampler, "textbook": textbook_sampler}
    peers = {name: partial(make, stage) for name, make in makers.items()}
    compare(
        "Catalina, yes/no model", ("theta", "pi"), cs.YesNoModel(), data.votes, data.gold, peers
    )

    votes = cs.datasets.truth_inference("bluebird").votes
    prior = np.array([[2.0, 1.0], [1.0, 2.0]])
    peers = {"nutpie": partial(nutpie_dawid_skene, votes, prior)}
    model = cs.DawidSkeneModel(prior=prior)
    compare("bluebird, Dawid-Skene", ("confusion", "pi"), model, votes, None, peers)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CheckWarning)
    main()
