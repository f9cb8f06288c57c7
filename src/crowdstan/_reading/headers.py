"""Which column plays which role."""

import itertools
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence

from crowdstan._reading.reading import JOIN, Columns
from crowdstan._support.errors import InputError, Message, Option, advice, check_choice, listing

ROLES = ("item", "labeler", "question", "answer", "label")
ABOUT = ("system", "prompt")  # What made an item, and what it answers.
_OTHER_ROLES = (*ABOUT, "count", "score", "seconds", "tag", "time", "weight")
Tiers = Sequence[str]
Hints = Callable[["RoleFinder", str], Message]  # What to try, where no column has a role.

# Names are space-separated. A later tier counts only where no earlier one matches, since
# its names also occur as extra columns: an image's address, a row's id.
ITEM = ("item task object", "subject example instance sample image document doc file", "id")
LABELER = (
    "labeler labeller worker annotator rater",
    "expert",  # Beside one of those, it says whether the labeler is one.
    "user username coder judge performer contributor volunteer",
    "grader observer listener",
    "model",
)
QUESTION = ("question askedclass", "asked")
COUNT = ("n count counts freq frequency",)
TAG = ("tag tags", *QUESTION)
ANSWER = ("answer value response", "vote")
LABEL = ("label rating", "class category annotation")
SCORE = ("score", "probability prob")
RESPONSE = (
    "label rating value truth answer response",
    "vote class category annotation gold goldlabel truelabel trueclass groundtruth",
    "labels choice judgment judgement",
)
_NAMES_BY_ROLE = [" ".join(own).split() for own in (ITEM, LABELER, QUESTION, RESPONSE + SCORE)]


def normal(header: object) -> str:
    text = re.sub(r"[\W_]+", "", str(header).casefold())
    return text.removesuffix("id") or text


def candidates(headers: Iterable[Hashable], tiers: Tiers) -> list[Hashable]:
    every = dict.fromkeys(headers)
    texts = [(header, normal(first_of(header, every))) for header in every]
    matches = ([h for h, text in texts if text in tier.split()] for tier in tiers)
    return next(filter(None, matches), [])


def candidate_roles(word: object) -> set[int]:
    return {
        n
        for n, tiers in enumerate((ITEM, LABELER, QUESTION, RESPONSE))
        if candidates([word], tiers)
    }


def header_score(cells: Sequence[str], columns: Columns) -> int:
    """How many roles a row of a file would fill if it were the header."""
    words = set(map(normal, cells))
    known = sum(not words.isdisjoint(names) for names in _NAMES_BY_ROLE)
    wanted = [str(header) for header in columns.values() if header is not None]
    named = {normal(part) for name in wanted for part in (name, *name.split(JOIN))}
    return known + len(named & words)


class RoleFinder:
    """Gives each role its column, the user's choices first."""

    def __init__(
        self,
        headers: Iterable[Hashable],
        origin: str,
        columns: Columns,
        roles: Collection[str] = (*ROLES, *_OTHER_ROLES),
        hints: Hints | None = None,
    ) -> None:
        self.hints = hints
        self.headers = list(headers)
        self.origin = origin
        self.chosen: dict[str, Hashable | None] = {}
        for role, wanted in columns.items():
            check_choice(advice("role in {columns}"), role, roles)
            self.chosen[role] = None if wanted is None else self.named(wanted)

    @property
    def spare(self) -> list[Hashable]:
        """The columns without a role, and without a part in one."""
        named = [str(header) for header in self.chosen.values() if header is not None]
        taken = {part.strip() for name in named for part in (name, *name.split(JOIN))}
        return [header for header in self.headers if str(header) not in taken]

    def find(self, role: str, tiers: Tiers) -> Hashable | None:
        if role not in self.chosen:
            found = candidates(self.spare, tiers)
            if len(found) > 1:
                likeliest = max(found, key=lambda h: is_id(h) == (role in ("item", "labeler")))
                raise InputError(
                    f"{self.origin}: the columns {listing(found)} could each be the {role}. ",
                    advice(
                        "Remove one, or choose with {columns}.",
                        columns={role: likeliest},
                    ),
                )
            if not found:
                return None
            self.chosen[role] = found[0]
        return self.chosen[role]

    def require(self, role: str, tiers: Tiers) -> Hashable:
        found = self.find(role, tiers)
        if found is None:
            raise InputError(
                f"{self.origin}: no {role} column among {listing(self.headers, 12)}. ",
                self.hints(self, role) if self.hints else f"Name one {role!r}.",
            )
        return found

    def named(self, wanted: Hashable, option: str = "columns") -> Hashable:
        found = [h for h in self.headers if h == wanted] or [
            h for h in self.headers if normal(h) == normal(wanted)
        ]
        found = found[:1] if wanted == "" else found
        if len(found) != 1:
            raise InputError(
                f"{self.origin}: ",
                Option(option),
                f" names {wanted!r}, which must match exactly one of {listing(self.headers, 30)}.",
            )
        return found[0]


def vote_roles(
    headers: Iterable[Hashable],
    origin: str,
    columns: Columns,
    *,
    tags: bool = False,
    hints: Hints | None = None,
) -> dict[str, Hashable]:
    """The columns of a long table of votes, by role."""
    finder = RoleFinder(headers, origin, columns, hints=hints)
    finder.require("item", ITEM)
    finder.require("labeler", LABELER)
    if tags:
        tag = finder.chosen.pop("tag", None)
        finder.chosen |= {} if tag is None else {"question": tag}
        asked = finder.find("question", TAG)
        answer = finder.find("answer", (f"{ANSWER[0]} ticked", ANSWER[1]))
        if answer is not None and asked is None:
            asked = finder.find("question", LABEL)
        if asked is None or answer is None:  # Then one column lists the tags.
            finder.chosen = {
                r: h for r, h in finder.chosen.items() if r not in ("question", "answer")
            }
            finder.require("label", (TAG[0], *RESPONSE))
    elif _has_only_scores(finder):
        finder.find("question", QUESTION)
        finder.require("score", SCORE)
    elif _names_only_a_label(finder) or finder.find("question", QUESTION) is None:
        if finder.chosen.get("answer") is not None:
            finder.require("question", QUESTION)
        finder.require("label", RESPONSE)
    elif finder.find("answer", ANSWER) is None:
        finder.require("answer", LABEL)
    else:
        finder.find("label", LABEL)
    return {role: header for role, header in finder.chosen.items() if header is not None}


def _names_only_a_label(finder: RoleFinder) -> bool:
    asked = any(finder.chosen.get(role) is not None for role in ("question", "answer"))
    return finder.chosen.get("label") is not None and not asked and not _may_ask(finder)


def _may_ask(finder: RoleFinder) -> bool:
    """A planner's table has yes/no answers beside its labels, under just these names."""
    return {"question", "answer"} <= set(finder.headers) - set(finder.chosen.values())


def _has_only_scores(finder: RoleFinder) -> bool:
    chosen = finder.chosen
    if any(chosen.get(role) is not None for role in ("label", "answer")):
        return False
    spare = [h for h in finder.headers if h not in chosen.values()]
    if "score" in chosen:
        return chosen["score"] is not None
    ignored = "label" in chosen or "answer" in chosen
    return bool(candidates(spare, SCORE)) and (ignored or not candidates(spare, RESPONSE))


def numbered(headers: Iterable[Hashable]) -> list[Hashable]:
    """A header that recurs is named as pandas names it: accuracy, and then accuracy.1."""
    given = list(headers)
    taken = set(given)
    names: dict[Hashable, None] = {}
    found = []
    for header in given:
        name = header
        if header in names and header != "":
            others = (f"{header}.{number}" for number in itertools.count(1))
            name = next(other for other in others if other not in taken)
        taken.add(name)
        names[name] = None
        found.append(name)
    return found


def first_of(header: Hashable, headers: Collection[Hashable]) -> Hashable:
    """The header that this one repeats, or else itself."""
    stem, _, number = str(header).rpartition(".")
    return stem if stem and number.isdecimal() and stem in headers else header


def is_id(header: Hashable) -> bool:
    return bool(re.fullmatch(r".*([_ ](?i:id)|[a-z]I[Dd])", str(header)))
