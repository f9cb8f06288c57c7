"""The share of wrong labels, by the audit."""

import numpy as np
from scipy.special import betaincinv

from crowdstan._auditing.audit import Audit
from crowdstan._auditing.audited import Audited
from crowdstan._auditing.label_table import INTERVAL
from crowdstan._support.types import Array


def audited_error_rate(state: Audited, audit: Audit, unknown: Array) -> tuple[float, Array]:
    """The marked items' share of wrong labels, with a Clopper–Pearson interval.

    That is at the effective size. An item without evidence counts by its own chance of being wrong.
    """
    problem = state.problem
    scale = problem.scale
    unasked = state.probabilities[unknown & ~problem.has_evidence]
    inferred = max(unknown.sum() - len(unasked), 1)
    share = np.average(scale.chance_wrong(audit.labels, audit.truth), weights=audit.others)
    size = 1 / (1 / audit.size + audit.per_unit / inferred)
    wrong = share * size
    right = (1 - share) * size
    low = betaincinv(wrong, right + 1, INTERVAL[0]) if wrong > 0 else 0.0
    high = betaincinv(wrong + 1, right, INTERVAL[1]) if right > 0 else 1.0
    guessed = scale.chance_wrong(scale.labels(unasked), unasked).sum()
    found = (
        np.array([share, low, high]) * (unknown.sum() - len(unasked)) + guessed
    ) / unknown.sum()
    return float(found[0]), found[1:]
