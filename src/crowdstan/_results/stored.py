"""How each part of a fit maps to the pieces of a saved file, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._models.belief import Belief, ClassBelief
from crowdstan._models.kinds import Kind
from crowdstan._models.pooling import Pool
from crowdstan._models.problem import Problem
from crowdstan._results.arviz_data import draws_dataset
from crowdstan._results.base import Run
from crowdstan._results.diagnostics import Diagnostics
from crowdstan._results.netcdf import Contents
from crowdstan._results.record import Timing
from crowdstan._votes.votes import Codes, Votes

_SERIES = {"parameter": ("rhat", "ess"), "item": ("item_rhat", "item_ess")}


def put_votes(contents: Contents, votes: Votes) -> None:
    contents.names |= {"items": votes.items, "labelers": votes.labelers, "classes": votes.classes}
    contents.arrays |= {f"vote_{name}": column for name, column in votes._codes._asdict().items()}
    contents.metadata["dropped"] = votes.dropped


def get_votes(contents: Contents) -> Votes:
    items, labelers, classes = (contents.names[n] for n in ("items", "labelers", "classes"))
    codes = Codes(*(contents.arrays[f"vote_{name}"] for name in Codes._fields))
    return Votes(items, labelers, classes, codes, dropped=contents.metadata["dropped"])


def put_problem(contents: Contents, problem: Problem) -> None:
    put_votes(contents, problem.votes)
    contents.arrays["gold"] = problem.gold
    contents.metadata["kinds"] = [kind.value for kind in problem.kinds]


def get_problem(contents: Contents) -> Problem:
    kinds = tuple(map(Kind, contents.metadata["kinds"]))
    return Problem(get_votes(contents), contents.arrays["gold"], kinds)


def put_run(contents: Contents, run: Run) -> None:
    diagnostics = run.diagnostics
    scalars = ("converged", "problems", "max_rhat", "min_ess", "divergences")
    contents.metadata |= {
        n: getattr(run, n) for n in ("model", "settings", "method", "seed", "notes")
    }
    contents.metadata["timing"] = asdict(run.timing)
    contents.metadata["diagnostics"] = {name: diagnostics[name] for name in scalars}
    for axis, names in _SERIES.items():
        if diagnostics[names[0]] is not None:
            contents.names[f"diagnosed_{axis}s"] = diagnostics[names[0]].index
            contents.arrays |= {name: diagnostics[name].to_numpy() for name in names}
    if diagnostics.elbo is not None:
        contents.arrays["elbo"] = diagnostics.elbo
    if run.sample_stats:
        contents.datasets["sample_stats"] = draws_dataset(run.sample_stats, {}, {})


def get_run(contents: Contents) -> Run:
    saved = contents.metadata
    found: dict[str, Any] = saved["diagnostics"] | {"elbo": contents.arrays.get("elbo")}
    found["problems"] = tuple(found["problems"])
    for axis, names in _SERIES.items():
        if (index := contents.names.get(f"diagnosed_{axis}s")) is not None:
            found |= {
                name: pd.Series(contents.arrays[name], index.rename(axis), name=title)
                for name, title in zip(names, ("rhat", "ess"), strict=True)
            }
    return Run(
        saved["model"],
        saved["settings"],
        saved["method"],
        saved["seed"],
        Diagnostics(**found),
        Timing(**saved["timing"]),
        contents.variables("sample_stats"),
        tuple(saved["notes"]),
    )


def put_belief(contents: Contents, belief: Belief) -> None:
    arrays, classes = contents.arrays, belief.classes
    for kind in belief.prior:
        arrays[f"{kind.value}_prior"] = belief.prior[kind]
        arrays[f"{kind.value}_counts"] = belief.counts[kind]
    arrays |= {"apparent": classes.apparent, "log_weights": classes.log_weights}
    contents.metadata["class_penalty"] = classes.penalty
    if classes.origin is not None:
        arrays["origin"] = classes.origin
    if belief.pool and belief.pool_spread:
        arrays["pool"] = np.stack([belief.pool.flat(), belief.pool_spread.flat()])


def get_belief(contents: Contents, problem: Problem) -> Belief:
    arrays = contents.arrays
    penalty = contents.metadata["class_penalty"]
    template = Pool.initial(problem.kinds, problem.n_labelers, problem.n_classes)
    pool, spread = map(template.like, arrays["pool"]) if "pool" in arrays else (None, None)
    return Belief(
        {kind: arrays[f"{kind.value}_prior"] for kind in problem.kinds},
        {kind: arrays[f"{kind.value}_counts"] for kind in problem.kinds},
        ClassBelief(arrays["apparent"], arrays.get("origin"), arrays["log_weights"], penalty),
        pool,
        spread,
    )
