"""Cells of several kinds of vote, as the one table whose columns votes select."""

import numpy as np

from crowdstan._reading.kinds.kind import Cells
from crowdstan._support.types import Array


def as_table(cells: Cells) -> Array:
    """A row per selectable column and a column per class. Leading axes pass through."""
    parts = [part.reshape(*part.shape[:-4], -1, part.shape[-1]) for part in cells.values()]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)


def for_labelers(known: Array | None, stranger: Array, labelers: Array) -> Array:
    """Cells for the labelers at these positions, -1 being a stranger. Leading axes pass through."""
    if known is None:
        return np.repeat(stranger, len(labelers), axis=-3)
    return np.concatenate([known, stranger], axis=-3)[..., labelers, :, :]
