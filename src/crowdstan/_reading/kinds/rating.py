"""A full vote whose classes are the grades of a scale."""

from collections.abc import Callable

from crowdstan._reading.kinds.full import Full
from crowdstan._reading.kinds.scale import OrderedScale, Scale
from crowdstan._support.types import Array


class Rating(Full):
    """A rating is read and saved as a full vote is. The model decides which of the two it is."""

    wording = "rating"
    checks = frozenset({"bloc", "unanimity"})
    on_scale = True

    def scale(self, positions: Callable[[], Array]) -> Scale:
        return OrderedScale(positions())


RATING_KIND = Rating()
