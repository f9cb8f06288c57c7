"""What an approximation costs, measured against NUTS."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._engines import registry
from crowdstan._errors import InputError
from crowdstan._models.base import LabelModel, fit_task, read_task, spec_of
from crowdstan._models.fit import Fit
from crowdstan._results.evaluation import check_truth
from crowdstan._results.fit import state_of
from crowdstan._types import Array, Seed
from crowdstan._votes.gold import GoldLike
from crowdstan._votes.read import VotesLike


def compare_methods(
    model: LabelModel,
    votes: VotesLike,
    gold: GoldLike | None = None,
    *,
    truth: GoldLike | None = None,
    methods: Iterable[str] | None = None,
    seed: Seed = None,
    **options: Any,
) -> pd.DataFrame:
    """Fit one model by several methods, by default all that it has.

    Each option of ``fit`` goes to the methods that take it.

    Returns
    -------
    DataFrame
        A row per method, with

        - ``seconds``, and apart from them ``compile_seconds``;
        - where ``truth`` is given, ``accuracy`` and ``log_loss`` on the items without gold;
        - where NUTS is among the methods, ``agreement`` (the share of those items with its
          label), and over the labelers' answer probabilities ``mean_error`` (the root mean
          square gap to its means) and ``sd_ratio`` (the median ratio to its sds);
        - ``converged``, ``max_rhat``, ``min_ess`` and ``divergences``.
    """
    task = read_task(spec_of(model), votes, gold)
    if isinstance(methods, str):
        methods = [methods]
    chosen = {}
    for method in registry.engines_for(task) if methods is None else methods:
        engine = registry.choose(task, method)
        chosen[method] = registry.options_for(engine, options)
        registry.check_options(engine, seed, chosen[method])  # Before any slow fit.
    if not chosen:
        raise InputError("methods is empty. Name at least one, such as 'nuts'.")
    truth = check_truth(task.problem, truth)

    # A task each, so that every method pays for its own pilot run.
    fits = {method: fit_task(replace(task), method, seed, chosen[method]) for method in chosen}
    rows = {}
    for method, fit in fits.items():
        timing = fit.timing
        row = {"seconds": timing.inference + timing.postprocess, "compile_seconds": timing.compile}
        if truth is not None:
            score = fit.evaluate(truth)
            row |= {"accuracy": score.accuracy, "log_loss": score.log_loss}
        if "nuts" in fits:
            row |= _against(fits["nuts"], fit)
        names = ("converged", "max_rhat", "min_ess", "divergences")
        rows[method] = row | {name: fit.diagnostics[name] for name in names}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    return table.astype(dict.fromkeys(names[1:], float))


def _against(reference: Fit, fit: Fit) -> dict[str, float]:
    (true_mean, true_variance), (mean, variance) = _moments(reference), _moments(fit)
    same = (fit.labels["label"] == reference.labels["label"])[~fit.labels["is_gold"]]
    return {
        "agreement": float(same.mean()) if len(same) else 1.0,
        "mean_error": float(np.sqrt(np.mean((mean - true_mean) ** 2))),
        "sd_ratio": float(np.median(np.sqrt(variance / true_variance))),
    }


def _moments(fit: Fit) -> Array:
    state = state_of(fit)
    parts = [k.to_matrices(np.stack(state.posterior.cells(k))) for k in state.fitted.kinds]
    return np.concatenate([part.reshape(2, -1) for part in parts], axis=1)
