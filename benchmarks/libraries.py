"""Our own R-hat and conjugate gradients, beside the libraries that could take their place."""

import numpy as np
from arviz_stats.base import array_stats
from common import show, timed
from scipy import sparse
from scipy.sparse.linalg import cg, splu

import crowdstan as cs
from crowdstan._inference.mixing import rhat_and_ess
from crowdstan._ranking.ascent import coordinate_ascent
from crowdstan._ranking.posing import pose
from crowdstan._reading.pairs.gold import match_pair_gold

DRAWS = 50  # As in one block of a fit's, each with a prior of its own.


def mixing():
    series = np.random.default_rng(0).normal(size=(2000, 4, 1000))
    rhat_and_ess(series[:2])
    ways = {
        "crowdstan": lambda: rhat_and_ess(series),
        "arviz-stats": lambda: (array_stats.rhat(series), array_stats.ess(series)),
    }
    show("Seconds for 2,000 series", {name: [timed(way)[1]] for name, way in ways.items()})


def solving(systems, labelers):
    votes = cs.simulate.pairs(30_000, systems, 1, seed=1).votes
    votes["labeler"] = votes["item"] % labelers
    problem = pose(*match_pair_gold(cs.read_pairs(votes.drop(columns="item")), None)).problem
    gaussian = coordinate_ascent(problem).gaussian
    targets = gaussian.noise(DRAWS, np.random.default_rng(0))
    precision = (gaussian.likelihood.information + sparse.diags_array(gaussian.prior[:, 0])).tocsc()
    jacobi = sparse.diags_array(1 / precision.diagonal())
    ways = {
        "crowdstan": lambda: gaussian.solve(targets),
        "SciPy's cg": lambda: [cg(precision, each, rtol=1e-4, M=jacobi) for each in targets.T],
    }
    # Each draw has a prior of its own, so it needs a factorisation, and all cost the same.
    factorised = DRAWS * timed(lambda: splu(precision).solve(targets[:, 0]))[1]
    return {name: timed(way)[1] for name, way in ways.items()} | {"SciPy's splu": factorised}


if __name__ == "__main__":
    mixing()
    sizes = (20, 5), (200, 1000), (1000, 100)
    show(f"Seconds for {DRAWS} draws, by systems and labelers", {n: solving(*n) for n in sizes})
