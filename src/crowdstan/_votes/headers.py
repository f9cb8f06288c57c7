"""Which column plays which role."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence

from crowdstan._errors import InputError, advice, check_choice, listing

ROLES = ("item", "labeler", "question", "answer", "label")
Columns = Mapping[str, Hashable | None]
Tiers = Sequence[str]

# Names are space-separated. A later tier counts only where no earlier one matches, since
# its names also occur as extra columns: an image's address, a row's id.
ITEM = ("item task object", "subject example instance sample image document doc file", "id")
LABELER = (
    "labeler labeller worker annotator rater expert",
    "user username coder judge performer contributor volunteer model",
)
QUESTION = ("question askedclass", "asked")
ANSWER = ("answer value response", "vote")
LABEL = ("label rating", "class category annotation")
RESPONSE = (
    "label rating value truth answer response",
    "vote class category annotation gold goldlabel truelabel trueclass groundtruth",
)


def _normal(header: object) -> str:
    text = re.sub(r"[\W_]+", "", str(header).casefold())
    return text.removesuffix("id") or text


def candidates(headers: Iterable[Hashable], tiers: Tiers) -> list[Hashable]:
    normal = [(header, _normal(header)) for header in headers]
    matches = ([h for h, text in normal if text in tier.split()] for tier in tiers)
    return next(filter(None, matches), [])


def header_score(cells: Sequence[str], columns: Columns) -> int:
    """How many roles a row of a file would fill if it were the header."""
    known = sum(bool(candidates(cells, tiers)) for tiers in (ITEM, LABELER, QUESTION, RESPONSE))
    named = {_normal(header) for header in columns.values() if header is not None}
    return known + len(named & set(map(_normal, cells)))


class RoleFinder:
    """Gives each role its column, the user's choices first."""

    def __init__(self, headers: Iterable[Hashable], origin: str, columns: Columns) -> None:
        self.headers = list(headers)
        self.origin = origin
        self.chosen: dict[str, Hashable | None] = {}
        for role, wanted in columns.items():
            check_choice(advice("role in {columns}"), role, ROLES)
            self.chosen[role] = None if wanted is None else self._named(wanted)

    def find(self, role: str, tiers: Tiers) -> Hashable | None:
        if role not in self.chosen:
            found = candidates((h for h in self.headers if h not in self.chosen.values()), tiers)
            if len(found) > 1:
                raise InputError(
                    f"{self.origin}: the columns {listing(found)} could each be the {role}. ",
                    advice("Remove one, or choose with {columns}.", columns={role: found[0]}),
                )
            if not found:
                return None
            self.chosen[role] = found[0]
        return self.chosen[role]

    def require(self, role: str, tiers: Tiers) -> Hashable:
        found = self.find(role, tiers)
        if found is None:
            wide = role == "labeler" and len(self.headers) > 2
            raise InputError(
                f"{self.origin}: no {role} column among {listing(self.headers, 12)}. "
                f"Add a header that names one {role!r}, or pass ",
                advice("{columns}.", columns={role: ...}),
                advice(" For a column per labeler, pass {format}.", format="wide") if wide else "",
            )
        return found

    def _named(self, wanted: Hashable) -> Hashable:
        found = [h for h in self.headers if h == wanted] or [
            h for h in self.headers if _normal(h) == _normal(wanted)
        ]
        if len(found) != 1:
            raise InputError(
                f"{self.origin}: ",
                advice("{columns}"),
                f" names {wanted!r}, which must match exactly one of {listing(self.headers, 12)}.",
            )
        return found[0]


def vote_roles(headers: Iterable[Hashable], origin: str, columns: Columns) -> dict[str, Hashable]:
    """The columns of a long table of votes, by role."""
    finder = RoleFinder(headers, origin, columns)
    finder.require("item", ITEM)
    finder.require("labeler", LABELER)
    if finder.find("question", QUESTION) is None:
        if finder.chosen.get("answer") is not None:
            finder.require("question", QUESTION)
        finder.require("label", RESPONSE)
    elif finder.find("answer", ANSWER) is None:
        finder.require("answer", LABEL)
    else:
        finder.find("label", LABEL)
    return {role: header for role, header in finder.chosen.items() if header is not None}
