"""How each part of a fit maps to the pieces of a saved file, and back."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._auditing.audit import Audit
from crowdstan._auditing.balance import Traits
from crowdstan._inference.arviz_data import draws_dataset
from crowdstan._inference.diagnostics import Diagnostics
from crowdstan._inference.run import Run, Timing
from crowdstan._labels.annotation.protocols import Factors, LabelSpec
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._reading.covariates import Covariates
from crowdstan._reading.design import Design
from crowdstan._reading.headers import ABOUT
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.problem import Problem
from crowdstan._reading.side.coding import FeatureCoding
from crowdstan._reading.side.side import Side
from crowdstan._reading.votes import Votes, class_column
from crowdstan._storage.netcdf import Contents
from crowdstan._support.errors import InputError, listing

_OPTIONAL = ("gold_ratings", "clusters")
_DESIGN = ("audit_items", "audit_weights", "audit_clusters")
_SIDE_ARRAYS = ("group", "x", "logs", "offset")
_SIDE_NAMES = ("groups", "features", "sources")
_SPARSE_PARTS = ("data", "indices", "indptr")
_SERIES = {"parameter": ("rhat", "ess"), "item": ("item_rhat", "item_ess")}


def put_votes(contents: Contents, votes: Votes) -> None:
    contents.names |= {"items": votes.items, "labelers": votes.labelers, "classes": votes.classes}
    for name, column in votes.codes._asdict().items():
        smallest = np.min_scalar_type(-int(column.max(initial=0)) - 1)
        contents.arrays[f"vote_{name}"] = column.astype(smallest)
    contents.metadata |= {"dropped": votes.dropped, "classes_listed": votes.classes_listed}
    contents.metadata |= {"scale": votes.scale, "values": votes.values}
    contents.metadata["other_columns"] = votes.other_columns
    contents.arrays |= {f"vote_{name}": values for name, values in votes.columns.items()}
    if votes.about is not None:
        contents.names["about_items"] = votes.about.index
        for role in votes.about:
            codes, names = pd.factorize(votes.about[role])
            contents.arrays[f"about_{role}"], contents.names[f"about_{role}s"] = codes, names
    if votes.covariates:
        contents.metadata["covariates"] = list(votes.covariates.table)
        for number, (_, column) in enumerate(votes.covariates.table.items()):
            if isinstance(column.dtype, pd.CategoricalDtype):
                contents.names[f"covariate_{number}_levels"] = column.cat.categories
                column = column.cat.codes
            contents.arrays[f"covariate_{number}"] = column.to_numpy()
    if votes.gold is not None:
        codes, classes = pd.factorize(votes.gold)
        contents.names |= {"marked_items": votes.gold.index, "marked_classes": classes}
        contents.arrays["marked_labels"] = codes


def get_votes(contents: Contents) -> Votes:
    items, labelers, classes = (contents.names[n] for n in ("items", "labelers", "classes"))
    codes = Codes(*(contents.arrays[f"vote_{name}"].astype(np.int32) for name in Codes._fields))
    arrays = contents.arrays.items()
    per_vote = {n.removeprefix("vote_"): x for n, x in arrays if n.startswith("vote_")}
    gold = None
    if (marked := contents.names.get("marked_items")) is not None:
        labels = contents.names["marked_classes"][contents.arrays["marked_labels"]]
        gold = pd.Series(labels, marked.rename("item"), name="label")
    about = {
        role: class_column(contents.names[f"about_{role}s"], contents.arrays[f"about_{role}"])
        for role in ABOUT
        if f"about_{role}" in contents.arrays
    }
    return Votes(
        items,
        labelers,
        classes,
        codes,
        gold,
        contents.metadata["dropped"],
        contents.metadata.get("classes_listed", False),
        columns={name: values for name, values in per_vote.items() if name not in Codes._fields},
        scale=(scale := contents.metadata.get("scale")) and tuple(scale),
        about=pd.DataFrame(about, contents.names["about_items"].rename("item")) if about else None,
        covariates=_get_covariates(contents),
        other_columns=tuple(contents.metadata.get("other_columns", ())),
        values=contents.metadata.get("values"),
    )


def _get_covariates(contents: Contents) -> Covariates | None:
    columns = {}
    for number, name in enumerate(contents.metadata.get("covariates", ())):
        values: Any = contents.arrays[f"covariate_{number}"]
        if (levels := contents.names.get(f"covariate_{number}_levels")) is not None:
            values = pd.Categorical.from_codes(values, levels)
        columns[name] = values
    return Covariates(pd.DataFrame(columns)) if columns else None


def put_problem(contents: Contents, problem: Problem) -> None:
    put_votes(contents, problem.votes)
    contents.arrays["gold"] = problem.gold
    contents.arrays |= dict(zip(_DESIGN, problem.design[:3], strict=True))
    for name in _OPTIONAL:
        if (values := getattr(problem, name)) is not None:
            contents.arrays[name] = values
    contents.metadata["kinds"] = [kind.variable for kind in problem.kinds]
    if problem.scale.positions is not None:
        contents.arrays["positions"] = problem.scale.positions
        contents.metadata["grade_width"] = problem.scale.width
    if side := problem.side:
        contents.arrays |= {f"context_{n}": getattr(side, n) for n in _SIDE_ARRAYS}
        contents.names |= {name: getattr(side, name) for name in _SIDE_NAMES}


def get_problem(contents: Contents, spec: LabelSpec) -> Problem:
    kinds = tuple(kind for kind in spec.kinds if kind.variable in contents.metadata["kinds"])
    if unknown := set(contents.metadata["kinds"]) - {kind.variable for kind in kinds}:
        raise InputError(
            f"The file holds votes of the kind {listing(unknown)}, which crowdstan doesn't ship. "
            "Import the module that registers it, then load again."
        )
    scale = kinds[0].scale(lambda: contents.arrays["positions"])
    scale = replace(scale, width=contents.metadata.get("grade_width", 0))
    arrays = contents.arrays
    side = None
    if "context_group" in arrays:
        parts: list[Any] = [arrays[f"context_{name}"] for name in _SIDE_ARRAYS]
        side = Side(*parts + [contents.names[name] for name in _SIDE_NAMES])
    optional: dict[str, Any] = {name: arrays.get(name) for name in _OPTIONAL}
    audit, weights, clusters = (arrays[name] for name in _DESIGN)
    optional["design"] = Design(
        audit.astype(int), weights, clusters.astype(int), spec.gold_by_class
    )
    problem = Problem(get_votes(contents), arrays["gold"], kinds, side, scale, **optional)
    if contents.metadata.get("audit_is_assumed"):
        assumed = Audit.of(problem, np.zeros((len(problem.gold_items), problem.n_classes)))
        if assumed.overall_imbalance(problem, Traits.of(problem)).trait:
            return replace(problem, design=Design(by_class=spec.gold_by_class))
    return problem


def put_encoder(contents: Contents, encoder: SideEncoder) -> None:
    """A user's own classifier is left out, since only a pickle could hold it."""
    design = encoder.design
    contents.metadata |= {"levels": design and design.levels, "feature_length": encoder.length}
    contents.metadata["feature_weight"] = encoder.weight
    if design:
        contents.arrays["transform"] = np.stack([design.transform[0], design.transform.diagonal()])
    if encoder.classes is not None:
        return
    contents.metadata["feature_names"] = encoder.names
    if isinstance(encoder.model, np.ndarray):
        contents.arrays["feature_coefficients"] = encoder.model


def get_encoder(contents: Contents) -> SideEncoder:
    saved = contents.metadata
    design = None
    if saved.get("levels"):
        first, diagonal = contents.arrays["transform"]
        design = FeatureCoding(saved["levels"], True, np.vstack([first, np.diag(diagonal)[1:]]))
    return SideEncoder(
        design,
        saved.get("feature_length", 0.0),
        contents.arrays.get("feature_coefficients"),
        saved.get("feature_weight", 1.0),
        names=saved.get("feature_names"),
    )


def put_features(contents: Contents, x: Any) -> None:
    """Many features, as they were scaled. A planner goes on learning from them."""
    if sparse.issparse(x):
        contents.arrays |= {f"features_{part}": getattr(x, part) for part in _SPARSE_PARTS}
        contents.metadata["features_shape"] = x.shape
    elif x is not None:
        contents.arrays["features_dense"] = x


def get_features(contents: Contents) -> Any:
    if shape := contents.metadata.get("features_shape"):
        parts = tuple(contents.arrays[f"features_{part}"] for part in _SPARSE_PARTS)
        return sparse.csr_array(parts, shape=shape)
    return contents.arrays.get("features_dense")


def put_factors(contents: Contents, factors: Factors) -> None:
    contents.arrays |= factors.items.saved() | factors.labelers.saved()


def put_run(contents: Contents, run: Run) -> None:
    diagnostics = run.diagnostics
    scalars: tuple[str, ...] = ("converged", "problems", "max_rhat", "min_ess", "divergences")
    scalars += ("pareto_k", "saturated", "min_ebfmi")
    contents.metadata |= {
        n: getattr(run, n) for n in ("model", "settings", "method", "seed", "notes", "edited")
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
        edited=saved["edited"],
    )
