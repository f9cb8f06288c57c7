"""The kinds of vote that are known, and which of them some votes are."""

from collections.abc import Iterable, Iterator

from crowdstan._reading.kinds.codes import CODES_PER_KIND, MOST_KINDS, Codes
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.score import SCORE_KIND
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._support.errors import InputError
from crowdstan._support.types import Array

SHIPPED = YES_NO_KIND, FULL_KIND, SCORE_KIND
KINDS: list[VoteKind] = list(SHIPPED)  # In the order of a problem's table.


def register_kind(kind: VoteKind) -> None:
    """Add a kind of vote to those that ``CrowdModel`` reads."""
    taken = {other.first_code for other in KINDS}
    free = [c for c in range(0, MOST_KINDS * CODES_PER_KIND, CODES_PER_KIND) if c not in taken]
    if kind.first_code not in free:
        raise InputError(f"A new kind's first_code must be one of {free}, not {kind.first_code}.")
    if any(kind.key == other.key or kind.variable == other.variable for other in KINDS):
        raise InputError(
            f"Another kind has the key {kind.key!r} or the variable {kind.variable!r}."
        )
    KINDS.append(kind)


def kinds_in(codes: Codes, preferred: Iterable[VoteKind] = ()) -> tuple[VoteKind, ...]:
    """A ``preferred`` kind stands in for the one whose codes it shares, as ratings do."""
    return tuple(kind for kind in in_order(*preferred, *KINDS) if kind.owns(codes.question).any())


def in_order(*kinds: VoteKind) -> tuple[VoteKind, ...]:
    """In the order of the table. Of those that share their codes, the first is kept."""
    by_code = {kind.first_code: kind for kind in reversed(kinds)}
    return tuple(by_code[kind.first_code] for kind in KINDS if kind.first_code in by_code)


def by_kind(
    codes: Codes, preferred: Iterable[VoteKind] = ()
) -> Iterator[tuple[VoteKind, Array | slice, Codes]]:
    """Each kind that occurs, with the places of its votes and those votes."""
    kinds = kinds_in(codes, preferred)
    if len(kinds) == 1:  # As usual, and then nothing is copied.
        yield kinds[0], slice(None), codes
        return
    for kind in kinds:
        own = kind.owns(codes.question)
        yield kind, own, codes.where(own)
