"""Before format 5, gold counted as a random sample unless tests spoke against that.

So such gold becomes an audit, with the weights and clusters that those formats worked out. Gold
that fails the balance check, which stands in for their tests, stays plain gold.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, chdtri

from crowdstan._support.types import Array

_UNEQUAL_GROUPS = 0.01  # The levels of those formats' tests.
_WHOLE_CLUSTERS = 0.02
_EXTRA_HARD = -2.6  # In sds of the gold's mean rank by confidence.
_MOST_UNSAMPLED = 0.2  # Of the items, at the confident end.
_PER_STRATUM = 10


def declare_the_audit(metadata: dict[str, Any], arrays: dict[str, Array]) -> None:
    is_gold = arrays["gold"] >= 0
    by_class = metadata["settings"].get("gold_by_class") or arrays.get("findings", [0, 0])[-1]
    if "gold_weights" in arrays:
        weights = np.nan_to_num(arrays.pop("gold_weights"))
    elif by_class or not is_gold.any():
        weights = np.zeros(len(is_gold))
    else:
        weights = _by_group(is_gold, arrays.get("context_group")) * _by_confidence(is_gold, arrays)
    if "picked" in arrays:  # A planner's expert was asked about these for their doubt.
        weights[arrays["picked"][0]] = 0
    audit = np.flatnonzero(is_gold & (weights > 0))
    clustered = "clusters" in arrays and _is_bunched(is_gold, arrays["clusters"])
    metadata["audit_is_assumed"] = True
    arrays["audit_items"] = audit
    arrays["audit_weights"] = weights[audit]
    arrays["audit_clusters"] = arrays["clusters"][audit] if clustered else np.full(len(audit), -1)


def _by_group(is_gold: Array, group: Array | None) -> Array | float:
    if group is None:
        return 1.0
    sizes = np.bincount(group)
    sampled = np.bincount(group[is_gold], minlength=len(sizes))
    shares = sizes / sizes.sum()
    total = int(sampled.sum())
    tails = np.minimum(bdtr(sampled, total, shares), bdtr(total - sampled, total, 1 - shares))
    unequal = tails.min() < _UNEQUAL_GROUPS / (2 * len(sizes))
    return (sizes / np.maximum(sampled, 1))[group] if unequal else 1.0


def _by_confidence(is_gold: Array, arrays: dict[str, Array]) -> Array:
    """Extra gold on the least confident items was weighted down, in strata of confidence."""
    ones = np.ones(len(is_gold))
    if "gold_probabilities" not in arrays or is_gold.all():
        return ones
    confidence = arrays["probabilities"].max(axis=1)
    confidence[is_gold] = arrays["gold_probabilities"].max(axis=1)
    rank = pd.Series(confidence).rank(pct=True).to_numpy()
    own = np.sort(rank[is_gold])
    z = (own.mean() - 0.5) / np.sqrt((1 / len(own) - 1 / len(rank)) / 12)
    if z > _EXTRA_HARD or np.quantile(own, 0.95) < 1 - _MOST_UNSAMPLED:
        return ones
    stratum = np.searchsorted(own[_PER_STRATUM:-_PER_STRATUM:_PER_STRATUM], rank, side="right")
    sizes, sampled = (np.bincount(stratum, rows) for rows in (None, is_gold))
    return np.asarray((sizes / np.maximum(sampled, 1))[stratum])


def _is_bunched(is_gold: Array, clusters: Array) -> bool:
    share = is_gold.mean()
    if not 0 < share < 1:
        return False
    unit = np.unique(clusters, return_inverse=True)[1]
    expected = share * np.bincount(unit)
    spread = ((np.bincount(unit, is_gold) - expected) ** 2 / expected).sum() / (1 - share)
    return bool(spread > chdtri(len(expected) - 1, _WHOLE_CLUSTERS))
