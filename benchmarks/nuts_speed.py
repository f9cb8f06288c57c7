"""Effective samples per second on Catalina: crowdstan, textbook Stan and NumPyro.

All three sample the same posterior with 4 chains of 500 + 1,000 on all cores, from starts
near the right mode. The figure is the smallest bulk ESS over theta and pi, by ArviZ, per
second of the whole call. Stan's compile time is left out; NumPyro is timed on its second
call in the process.
"""

from pathlib import Path

import arviz as az
import cmdstanpy
import numpy as np
import numpyro
import pandas as pd
import xarray as xr
from common import show, timed

import crowdstan as cs
from crowdstan._core.stan_data import Program
from crowdstan._engines.cmdstan.build import build_with_fallback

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


def textbook(model, stage):
    fit = model.sample(
        stage,
        chains=CHAINS,
        iter_warmup=WARMUP,
        iter_sampling=DRAWS,
        inits=start(stage),
        seed=1,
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

    def sample():
        mcmc.run(jax.random.key(1))
        return {n: np.asarray(v) for n, v in mcmc.get_samples(group_by_chain=True).items()}

    return sample


def row(run):
    draws, seconds = timed(run)
    series = np.concatenate(
        [np.reshape(np.asarray(draws[n]), (CHAINS, DRAWS, -1)) for n in ("theta", "pi")], 2
    )
    ess = float(az.ess(xr.Dataset({"x": (("chain", "draw", "i"), series)}))["x"].min())
    return {"seconds": seconds, "ESS": ess, "ESS per second": ess / seconds}


def main():
    data = cs.datasets.catalina()
    stage = labeling_stage(data)
    textbook_file = Path(__file__).with_name("textbook.stan")
    program = build_with_fallback(Program("textbook", (textbook_file,)), tuned=False)
    model, peer = cmdstanpy.CmdStanModel(exe_file=program), numpyro_sampler(stage)

    def ours():
        options = {"chains": CHAINS, "warmup": WARMUP, "draws": DRAWS, "progress": False}
        return cs.YesNoModel().fit(data.votes, data.gold, seed=1, **options).posterior

    ours(), peer()  # Compile.
    runs = {"crowdstan": ours, "NumPyro": peer, "textbook Stan": lambda: textbook(model, stage)}
    table = pd.DataFrame({name: row(run) for name, run in runs.items()}).T
    table["crowdstan's lead"] = table["ESS per second"]["crowdstan"] / table["ESS per second"]
    show("Catalina, yes/no model", table, 1)


if __name__ == "__main__":
    main()
