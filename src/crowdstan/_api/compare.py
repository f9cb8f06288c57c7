"""What an approximation costs, measured against NUTS."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._api.label_models import LabelModel, check_label_model
from crowdstan._engines.options import options_for
from crowdstan._errors import InputError
from crowdstan._results.evaluation import check_truth
from crowdstan._results.fit import Fit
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
    check_label_model(model)
    if isinstance(methods, str):
        methods = [methods]
    chosen = {}
    for method in model._methods if methods is None else methods:
        model._options(method, seed, {})
        chosen[method] = model._options(method, seed, options_for(method, options))
    if not chosen:
        raise InputError("methods is empty. Name at least one, such as 'nuts'.")
    problem = model._problem(votes, gold)
    truth = check_truth(problem, truth)

    fits = {method: model._fit(problem, method, chosen[method]) for method in chosen}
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
    parts = [kind.to_matrices(np.stack(fit._posterior.cells(kind))) for kind in fit._problem.kinds]
    return np.concatenate([part.reshape(2, -1) for part in parts], axis=1)
