"""What each labeler of pairwise votes is like."""

import numpy as np
import pandas as pd
from scipy.special import expit

from crowdstan._errors import listing
from crowdstan._ranking.priors import Values
from crowdstan._results.tables import INTERVAL
from crowdstan._votes.pairs.pairs import Pairs

_SURE = 0.95
_NOTABLE_BIAS = np.log(60 / 40)  # Between equals, one side gets 60% of the wins.
_UNINFORMATIVE = 0.25  # Of the average labeler's discrimination.
_MOST_NAMED = 3


def labelers_table(votes: Pairs, values: Values) -> pd.DataFrame:
    """``values`` has the axes (draw, ...)."""
    labeler = votes.codes.labeler
    discrimination = values["discrimination"]
    sided = np.bincount(labeler, votes.codes.sided) > 0
    position = np.where(sided, values["position_mean"] + values["position"], np.nan)
    columns = {"votes": np.bincount(labeler)}
    for name, draws in (("discrimination", discrimination), ("position_bias", position)):
        columns[name] = draws.mean(axis=0)
        columns[f"{name}_low"], columns[f"{name}_high"] = np.quantile(draws, INTERVAL, axis=0)
    columns["tie_rate"] = expit(values["tie_mean"] + values["tie"]).mean(axis=0)
    faults = {
        "contrary": discrimination < -_UNINFORMATIVE,
        "favours left": position > _NOTABLE_BIAS,
        "favours right": position < -_NOTABLE_BIAS,
        "uninformative": discrimination < _UNINFORMATIVE,
    }
    found = [draws.mean(axis=0) > _SURE for draws in faults.values()]
    columns["flag"] = np.select(found, list(faults), "")
    return pd.DataFrame(columns, votes.labelers.rename("labeler"))


def labeler_findings(table: pd.DataFrame) -> list[str]:
    biased = table[table["flag"].str.startswith("favours")]["position_bias"]
    biased = biased.sort_values(key=abs, ascending=False)
    lines = [
        f"{listing([name])} favours the {'first (left)' if bias > 0 else 'second (right)'} answer, "
        f"which between equals gets {expit(abs(bias)):.0%} of its wins. The scores allow for that."
        for name, bias in biased.head(_MOST_NAMED).items()
    ]
    if len(biased) > _MOST_NAMED:
        lines.append(f"Further labelers who favour a side: {listing(biased.index[_MOST_NAMED:])}.")
    if len(poor := table.index[table["flag"].isin(["uninformative", "contrary"])]):
        lines.append(f"Uninformative or contrary labelers: {listing(poor)}.")
    return lines
