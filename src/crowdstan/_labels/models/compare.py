"""What an approximation costs, measured against NUTS."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._inference.engines import registry
from crowdstan._labels.decisions.summary import warn_about
from crowdstan._labels.fitting.posing import read_task
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.models.base import LabelModel, fit_task, spec_of
from crowdstan._labels.models.fit import Fit
from crowdstan._labels.tables.evaluation import check_truth
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.read import VotesLike
from crowdstan._reading.side.tables import SideTables
from crowdstan._support.errors import InputError, check_count
from crowdstan._support.types import Array, Seed, Series

_USUAL = ("nuts", "advi", "cavi", "bbvi")


def compare_methods(
    model: LabelModel,
    votes: VotesLike,
    gold: GoldLike | None = None,
    *,
    audit: GoldLike | None = None,
    truth: GoldLike | None = None,
    methods: Iterable[str] | None = None,
    seed: Seed = None,
    repeats: int = 1,
    cold_start: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Fit one model by several methods. Each option of ``fit`` goes to the methods that take it.

    Parameters
    ----------
    methods : list of str or "all", optional
        By default NUTS, ADVI, CAVI and, where the model has it, BBVI.
    repeats : int
        Runs of each method, on consecutive seeds. The table then holds means, and beside each
        its sd over the runs, such as ``seconds_sd``.
    cold_start : bool
        Run Stan's methods on the readable program from Stan's own random starts, with no help
        from CAVI.

    Returns
    -------
    DataFrame
        A row per method, with

        - ``seconds``, and apart from them ``compile_seconds``;
        - where ``truth`` is given, ``accuracy`` and ``log_loss`` on the items without gold;
        - where NUTS is among the methods, ``agreement`` (the share of those items with the
          label of its first run); over the labelers' answer probabilities ``mean_error`` (the
          root mean square gap to its means) and ``sd_ratio`` (the median ratio to its sds);
          and the same for the prevalence, as ``pi_error`` and ``pi_sd_ratio``;
        - ``converged`` (in every run), ``max_rhat``, ``min_ess``, ``divergences``,
          ``ess_per_second`` and ``pareto_k``.
    """
    check_count("repeats", repeats)
    given = SideTables.read(
        *(options.pop(name, None) for name in ("features", "classifier", "groups"))
    )
    task = read_task(spec_of(model), votes, gold, given, audit=audit)
    known = registry.engines_for(task)
    if isinstance(methods, str):
        methods = [methods]
    methods = [m for m in _USUAL if m in known] if methods is None else list(methods)
    chosen = {}
    for method in known if methods == ["all"] else methods:
        engine = registry.choose(task, method)
        chosen[method] = registry.options_for(engine, options | {"cold_start": cold_start})
        registry.check_options(engine, seed, chosen[method])  # Before any slow fit.
    if not chosen:
        raise InputError("methods is empty. Name at least one, such as 'nuts'.")
    known_truth = check_truth(task.problem, truth)

    rows: list[dict[str, Any]] = []
    reference = None
    for run in range(repeats):
        for method in sorted(chosen, key=lambda name: name != "nuts"):
            # A task each, so that every method pays for its own pilot run.
            own_seed = None if seed is None else seed + run
            fit = fit_task(replace(task), method, own_seed, chosen[method], quiet=True)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Pareto k")  # The table has it.
                if rows:  # The checks say the same of every run.
                    state_of(fit).run.warn_if_unconverged()
                else:
                    warn_about(state_of(fit))
            reference = reference or (fit if method == "nuts" else None)
            rows.append({"method": method} | _measures(fit, known_truth, reference))
    runs = pd.DataFrame(rows).set_index("method").astype(float).groupby("method")
    table = runs.mean().assign(converged=runs["converged"].min() > 0).loc[list(chosen)]
    spread = runs.std().drop(columns=["converged", "compile_seconds"]).add_suffix("_sd")
    return table.join(spread) if repeats > 1 else table


def _measures(fit: Fit, truth: Series | None, reference: Fit | None) -> dict[str, Any]:
    timing = fit.timing
    found = fit.diagnostics
    seconds = timing.inference + timing.postprocess
    row: dict[str, Any] = {"seconds": seconds, "compile_seconds": timing.compile}
    if truth is not None:
        score = fit.evaluate(truth)
        row |= {"accuracy": score.accuracy, "log_loss": score.log_loss}
    if reference is not None:
        same = (fit.labels["label"] == reference.labels["label"])[~fit.labels["is_gold"]]
        row["agreement"] = same.mean() if len(same) else 1.0
        row["mean_error"], row["sd_ratio"] = _gap(_answers(fit), _answers(reference))
        row["pi_error"], row["pi_sd_ratio"] = _gap(_prevalence(fit), _prevalence(reference))
    row |= {name: found[name] for name in ("converged", "max_rhat", "min_ess", "divergences")}
    rate = None if found.min_ess is None else found.min_ess / seconds
    return row | {"ess_per_second": rate, "pareto_k": found.pareto_k}


def _gap(found: Array, exact: Array) -> tuple[float, float]:
    """Each holds means and variances."""
    error = np.sqrt(np.mean((found[0] - exact[0]) ** 2))
    return float(error), float(np.median(np.sqrt(found[1] / exact[1])))


def _answers(fit: Fit) -> Array:
    state = state_of(fit)
    parts = [k.to_variable(np.stack(state.posterior.cells(k))) for k in state.fitted.kinds]
    return np.concatenate([part.reshape(2, -1) for part in parts], axis=1)


def _prevalence(fit: Fit) -> Array:
    draws = state_of(fit).posterior.prevalence_draws()
    return np.stack([draws.mean(axis=0), draws.var(axis=0)])
