"""What each labeler of pairwise votes is like."""

import numpy as np
import pandas as pd
from scipy.special import expit

from crowdstan._auditing.label_table import INTERVAL
from crowdstan._ranking.priors import Values
from crowdstan._ranking.problem import RankingProblem
from crowdstan._ranking.workflow import effect_draws
from crowdstan._support.errors import listing
from crowdstan._support.types import Array

SURE = 0.95
_NOTABLE_BIAS = np.log(60 / 40)  # Between equals, one side gets 60% of the wins.
_UNINFORMATIVE = 0.25  # Of the average labeler's discrimination.
_MOST_NAMED = 3


def labelers_table(problem: RankingProblem, values: Values) -> pd.DataFrame:
    """``values`` has the axes (draw, ...)."""
    votes = problem.votes
    labeler = votes.codes.labeler
    discrimination = values["discrimination"]
    sided = np.bincount(labeler, votes.codes.sided) > 0
    position = np.where(sided, values["position_mean"] + values["position"], np.nan)
    columns = {"votes": np.bincount(labeler)}
    for name, draws in (("discrimination", discrimination), ("position_bias", position)):
        columns[name] = draws.mean(axis=0)
        columns[f"{name}_low"], columns[f"{name}_high"] = np.quantile(draws, INTERVAL, axis=0)
    ties = expit(values["tie_mean"] + values["tie"]).mean(axis=0)
    columns["tie_rate"] = np.where(np.bincount(labeler, votes.codes.listed < 0) > 0, ties, np.nan)
    faults = {
        "contrary": discrimination < -_UNINFORMATIVE,
        "favours left": position > _NOTABLE_BIAS,
        "favours right": position < -_NOTABLE_BIAS,
        "uninformative": discrimination < _UNINFORMATIVE,
    }
    found = [draws.mean(axis=0) > SURE for draws in faults.values()]
    system, view = _standing_out(problem, values)
    names = np.append(votes.systems.astype(object), np.array([None]))[system]
    own = [
        f"{'over' if size > 0 else 'under'}rates {name}" if size else ""
        for name, size in zip(names, view, strict=True)
    ]
    flag = np.select(found, list(faults), "")
    columns["flag"] = np.where((view == 0) | found[0] | found[-1], flag, own)
    columns |= {"stands_out_on": names, "own_view": np.where(system >= 0, view, np.nan)}
    if (effects := effect_draws(problem, values).get("labeler_effect")) is not None:
        columns |= dict(
            zip(
                problem.context.controls.map("effect[{}]".format),
                effects.mean(axis=0).T,
                strict=True,
            )
        )
    return pd.DataFrame(columns, votes.labelers.rename("labeler"))


def _standing_out(problem: RankingProblem, values: Values) -> tuple[Array, Array]:
    """Per labeler: the system of which their own view is surely notable, or -1; and that view."""
    system = np.full(len(problem.votes.labelers), -1)
    size = np.zeros(len(system))
    if "view" in values:
        labeler, seen = np.divmod(problem.views, len(problem.votes.systems))
        views = values["view"]
        sure = np.maximum(
            (views > _NOTABLE_BIAS).mean(axis=0), (views < -_NOTABLE_BIAS).mean(axis=0)
        )
        means = views.mean(axis=0)
        order = np.argsort(np.abs(means))  # So that a labeler's largest is written last.
        order = order[sure[order] > SURE]
        system[labeler[order]] = seen[order]
        size[labeler[order]] = means[order]
    return system, size


def labeler_findings(table: pd.DataFrame) -> list[str]:
    ends = table[["position_bias_low", "position_bias_high"]]
    biased = table["position_bias"][
        (ends > _NOTABLE_BIAS).all(axis=1) | (ends < -_NOTABLE_BIAS).all(axis=1)
    ]
    biased = biased.sort_values(key=abs, ascending=False)
    lines = [
        f"{listing([name])} favours the {'first (left)' if bias > 0 else 'second (right)'} answer, "
        f"which between equals gets {expit(abs(bias)):.0%} of its wins. The scores allow for that."
        for name, bias in biased.head(_MOST_NAMED).items()
    ]
    if len(biased) > _MOST_NAMED:
        lines.append(f"Further labelers who favour a side: {listing(biased.index[_MOST_NAMED:])}.")
    apart = table.dropna(subset="own_view").sort_values("own_view", key=abs, ascending=False)
    lines += [
        f"{listing([name])} {'over' if view > 0 else 'under'}rates {listing([system])} by "
        f"{abs(view):.1f}, against the other labelers. The scores allow for that."
        for name, system, view in apart[["stands_out_on", "own_view"]]
        .head(_MOST_NAMED)
        .itertuples()
    ]
    if len(poor := table.index[table["flag"].isin(["uninformative", "contrary"])]):
        lines.append(f"Uninformative or contrary labelers: {listing(poor)}.")
    return lines
