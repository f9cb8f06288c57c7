"""Bring a store in line with what the server was started with, and say what changed."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

from crowdstan._apps.serve.database import Database, Row
from crowdstan._apps.serve.items import Item
from crowdstan._apps.serve.plan import Plan
from crowdstan._support.errors import InputError, advice, counted, listing

_ITEMS = """
select name, text, image, digest, sides, gold, withdrawn,
       id in (select item from questions where state = 'answered') as answered
from items
"""
_PUT_ITEM = """
insert into items (name, text, image, digest, sides, gold) values (?, ?, ?, ?, ?, ?)
on conflict (name) do update
set text = excluded.text, image = excluded.image, digest = excluded.digest,
    sides = excluded.sides, gold = excluded.gold, withdrawn = 0
"""
_VOID = """
update questions set state = 'expired', void = 1
where state in ('open', 'expired') and item = (select id from items where name = ?)
"""
_RECALL = """
update questions set state = 'expired'
where state = 'open' and item in (select id from items where withdrawn)
"""
_LIMITS = {"budget": "budget", "per_labeler": "limit per labeler"}
_ELSEWHERE = advice("For another job, name another {store}.")


AuditDesign = Mapping[str, list[Any]]  # By item of the audit, its weight and its cluster or None.


class Job(NamedTuple):
    items: list[Item]
    classes: list[str]
    gold: Mapping[str, str]
    audit: AuditDesign = MappingProxyType({})


def reconcile(database: Database, job: Job, plan: Plan) -> list[str]:
    """Either all of it is applied, or it is refused and nothing is."""
    with database.transaction() as connection:
        stored = {row["name"]: row for row in database.rows(_ITEMS)}
        given = {item.name: item for item in job.items}
        changed = [name for name in given if name in stored and _differs(stored[name], given[name])]
        _check_same_job(database, stored, given, changed)
        changes = _classes(database, job.classes, any(row["answered"] for row in stored.values()))
        changes += _described(stored, given, changed, job.gold) if stored else []

        connection.execute("update items set withdrawn = 1, gold = null")
        connection.executemany(_PUT_ITEM, [(*item, job.gold.get(item.name)) for item in job.items])
        connection.executemany(_VOID, [(name,) for name in changed])
        connection.execute(_RECALL)
        if lapsed := [n for n in database.setting("audit") or () if n not in job.audit]:
            changes.append(f"These items have left the audit: {listing(lapsed, 5)}.")
        database.set("audit", dict(job.audit))
        return changes + _prices(database, plan)


def with_kept_limits(database: Database, plan: Plan) -> tuple[Plan, list[str]]:
    """A limit holds until another is given, so that no restart lifts it by an oversight."""
    before = database.setting("limits") or {}
    kept = {name: limit for name, limit in before.items() if getattr(plan, name) is None}
    limits = {name: getattr(plan, name) for name in _LIMITS} | kept
    limits = {name: None if limit == math.inf else limit for name, limit in limits.items()}
    with database.transaction():
        database.set("limits", {name: limit for name, limit in limits.items() if limit is not None})
    notes = [
        f"The {_LIMITS[name]} of {limit:,.10g} is kept from the last start."
        for name, limit in kept.items()
    ]
    return replace(plan, **limits), notes


def _differs(stored: Row, item: Item) -> bool:
    """Earlier stores lack digests, a text's outer spaces, and some comparisons' prompts."""
    same_picture = stored["digest"] in ("", item.digest) and stored["image"] == item.image
    same_text = stored["text"].strip() == item.text.strip() or (item.sides and not stored["text"])
    return not (same_picture and same_text and _sides(stored["sides"]) == _sides(item.sides))


def _sides(text: str) -> list[Any]:
    sides = json.loads(text)["sides"] if text else []
    return [side | {"text": side["text"].strip()} for side in sides]


def _check_same_job(
    database: Database, stored: dict[str, Row], given: dict[str, Item], changed: list[str]
) -> None:
    if answered := [name for name in changed if stored[name]["answered"]]:
        raise InputError(
            f"The items {listing(answered, 3)} have answers in {database.path}, but their text or "
            "picture has changed since. Give them new names. ",
            _ELSEWHERE,
        )
    ordinary = [name for name, row in stored.items() if row["gold"] is None] or list(stored)
    if any(row["answered"] for row in stored.values()) and given.keys().isdisjoint(ordinary):
        raise InputError(
            f"{database.path} holds answers about other items, such as {listing(ordinary[:3])}. "
            "To add to that job, give its items too. ",
            _ELSEWHERE,
        )


def _classes(database: Database, classes: list[str], answered: bool) -> list[str]:
    before = database.setting("classes")
    if before is not None and set(before) == set(classes):
        database.set("classes", classes)  # Their order may be new.
        return []
    if answered:
        raise InputError(
            f"{database.path} was begun with the classes {listing(before)}. Give those. ",
            _ELSEWHERE,
        )
    database.set("classes", classes)
    database.rows("update questions set state = 'expired', void = 1")
    return [f"The classes were {listing(before)}, and had no answers yet."] if before else []


def _described(
    stored: dict[str, Row], given: dict[str, Item], changed: list[str], gold: Mapping[str, str]
) -> list[str]:
    active = {name: row["gold"] for name, row in stored.items() if not row["withdrawn"]}
    kept = {name: label for name, label in active.items() if name in given and label is not None}
    found = [
        ("Added {}", "item", [name for name in given if name not in active]),
        ("Withdrew {} and kept any votes", "item", [name for name in active if name not in given]),
        ("Replaced {} that had no answers", "item", changed),
        ("Added {}", "gold label", [name for name in gold if active.get(name) is None]),
        ("Withdrew {}", "gold label", [name for name in kept if name not in gold]),
        (
            "Changed {}",
            "gold label",
            [n for n, label in kept.items() if gold.get(n, label) != label],
        ),
    ]
    return [
        f"{wording.format(counted(len(names), noun))}: {listing(names, 5)}."
        for wording, noun, names in found
        if names
    ]


def _prices(database: Database, plan: Plan) -> list[str]:
    """A question keeps the price at which it was handed out."""
    unpriced = database.rows("select id, labeler, question, state from asked where price is null")
    for row in unpriced:
        price = plan.price(row["labeler"], row["question"])
        database.rows("update questions set price = ? where id = ?", price, row["id"])
    before = database.setting("prices")
    database.set("prices", now := [plan.costs, plan.prices])
    if answers := sum(row["state"] == "answered" for row in unpriced):
        return [f"The store had no prices, so its {counted(answers, 'answer')} took today's."]
    if before not in (None, now):
        return ["The costs or prices have changed. Earlier questions keep theirs."]
    return []
