"""What to try where no column has a role. The likeliest advice comes first."""

from collections.abc import Hashable, Iterator, Mapping

from crowdstan._reading.headers import (
    ITEM,
    LABELER,
    RESPONSE,
    SCORE,
    RoleFinder,
    candidates,
    header_score,
    is_id,
)
from crowdstan._reading.profile import Profile
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.evidence import MANY, has_words, holds_votes, recurs_below
from crowdstan._reading.schema.roles import REPLIES, time_candidates
from crowdstan._reading.table import Table
from crowdstan._support.errors import Message, advice

# Headers that are worth a suggestion, though too vague to settle a role.
_RELATED = {
    "item": "stimulus article picture photo clip element",
    "labeler": "participant person respondent reviewer anon who",
}


def hints(table: Table, how: Reading, finder: RoleFinder, role: str) -> Message:
    profile = table.profile
    free = [h for h in finder.spare if h != "" and h in profile.headers][:MANY]
    likely = likely_column(profile, free, finder.chosen, role)
    ways = {"column": advice(f"Name one {role!r}, or pass {{columns}}.", columns={role: likely})}
    if len(finder.headers) > 1 and not finder.chosen.keys() & {"labeler", *REPLIES}:
        ways["wide"] = advice("For a column per labeler, pass {format}.", format="wide")
        ways["by-labeler"] = advice("For a row per labeler, pass {format}.", format="by-labeler")
        if sum(profile[h].is_numeric for h in free) > 1:
            ways["counts"] = advice("For a column per class, pass {format}.", format="counts")
    if role == "labeler":
        per_file = "If each file is one labeler's, pass {labeler_per_file}."
        ways["per file"] = advice(per_file, labeler_per_file=True)
        ways["one"] = advice("If all rows are, pass {columns}.", columns={"labeler": None})
    if not how.header:
        ways["numbered"] = advice(
            "Columns are numbered from 0. Name a wide table's with {labelers}."
        )
    elif table.from_text and _may_be_a_vote(profile, free):
        ways["no header"] = advice("If that row is a vote, pass {header}.", header=False)
    unnamed = role == "labeler" and likely is ...
    first = next((way for way in _likeliest(table, finder, free, unnamed) if way in ways), "column")
    ordered = [ways.pop(first), *ways.values()]
    return Message(*[part for way in ordered for part in (" ", way)][1:])


def likely_column(
    profile: Profile, free: list[Hashable], chosen: Mapping[str, Hashable | None], role: str
) -> Hashable:
    """The one column that could have this role, or else an ellipsis."""
    times = time_candidates(free)
    free = [h for h in free if h not in times and not candidates([h], (*ITEM, *LABELER, *RESPONSE))]
    free = [h for h in free if profile[h].size > 1 and not profile[h].is_nested]
    if role in _RELATED:
        related = {own: candidates(free, (words,)) for own, words in _RELATED.items()}
        others = [header for headers in related.values() for header in headers]
        found = related[role] or [h for h in free if is_id(h) and h not in others]
    else:
        item = chosen.get("item")
        found = [h for h in free if not is_id(h) and 2 * profile[h].size <= len(profile)]
        found = [h for h in found if h not in _alike(profile, free)]
        if item in profile.headers and profile[item].size < len(profile):
            found = [h for h in found if profile.varies(h, item)]
    return found[0] if len(found) == 1 else ...


def _alike(profile: Profile, headers: list[Hashable]) -> list[Hashable]:
    """Those whose values other columns share, as in a wide table."""
    return [h for h in headers if holds_votes(profile, h, [own for own in headers if own != h])]


def _may_be_a_vote(profile: Profile, free: list[Hashable]) -> bool:
    """Of the header: it names no role, and it holds a number or a value from below."""
    if header_score(list(map(str, profile.headers)), {}):
        return False
    return any(not has_words([header]) or recurs_below(profile, header) for header in free)


def _likeliest(
    table: Table, finder: RoleFinder, free: list[Hashable], unnamed: bool
) -> Iterator[str]:
    profile = table.profile
    if any(recurs_below(profile, header) for header in free):
        yield "no header"
    if 2 * sum(str(header).rstrip(".0123456789").endswith("?") for header in free) > len(free):
        yield "by-labeler"
    has_roles = candidates(profile.headers, LABELER) and candidates(profile.headers, RESPONSE)
    if not has_roles and 2 * len(_alike(profile, free)) > max(len(free), 2):
        yield "wide"
    if unnamed and table.name and candidates(free, (*RESPONSE, *SCORE)):
        yield "per file"
    if unnamed and profile.distinct(finder.chosen["item"]) == len(profile):
        yield "one"
