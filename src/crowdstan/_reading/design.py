"""How the known labels were chosen. Only the user can know that, so the user declares it."""

from typing import NamedTuple

import numpy as np

from crowdstan._support.types import Array


class Design(NamedTuple):
    """The arrays have an entry for each item of the audit, which is a probability sample."""

    audit: Array = np.empty(0, dtype=int)  # The items' positions, in ascending order.
    weights: Array = np.empty(0)  # Sampling weights, of which only the ratios count.
    clusters: Array = np.empty(0, dtype=int)  # Items with one number were drawn together, or -1.
    by_class: bool = False  # The other gold is a random sample within each class.

    def only(self, items: Array) -> "Design":
        """For some of the items, given in ascending order."""
        kept = np.isin(self.audit, items)
        audit = np.searchsorted(items, self.audit[kept])
        return Design(audit, self.weights[kept], self.clusters[kept], self.by_class)

    def with_random(self, items: Array) -> "Design":
        """With more items in the audit, which were drawn singly and with equal chances."""
        items = np.setdiff1d(items, self.audit)
        usual = self.weights.mean() if len(self.weights) else 1.0
        order = np.argsort(audit := np.append(self.audit, items))
        weights = np.append(self.weights, np.full(len(items), usual))
        clusters = np.append(self.clusters, np.full(len(items), -1))
        return Design(audit[order], weights[order], clusters[order], self.by_class)
