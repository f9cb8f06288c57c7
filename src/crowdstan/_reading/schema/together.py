"""Questions about all the sources together, however many files they are spread over."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._reading.converting.rows import coded_roles, no_vote_keys
from crowdstan._reading.headers import ROLES
from crowdstan._reading.names import class_key
from crowdstan._reading.platforms.label_studio import UPLOAD
from crowdstan._reading.reading import LOG, Reading
from crowdstan._reading.schema.evidence import FEW, say
from crowdstan._reading.schema.no_votes import ask_about_placeholders
from crowdstan._reading.schema.questions import AS_SYSTEMS, ask_about_roles
from crowdstan._reading.schema.roles import REPLIES, Roles
from crowdstan._reading.schema.schema import Schema
from crowdstan._reading.table import Table
from crowdstan._support.budgets import MANY_ROWS
from crowdstan._support.errors import InputError, advice, counted, listing, warn
from crowdstan._support.types import Array


def ask(schemas: list[Schema], how: Reading) -> None:
    one_labeler = False
    if len(schemas) > 1:
        if "item" not in how.columns:
            _ask_about_uploads(schemas)
        one_labeler = _ask_about_owners(schemas, how)
    if how.tags and not all("answer" in schema.roles for schema in schemas):
        return
    table, roles = _joined(schemas, with_log=not one_labeler)
    uses = _uses(schemas, how) if how.listed is None else None
    ask_about_roles(table, roles, how)
    if uses is not None and len(uses):
        ask_about_placeholders(table.origin, uses.groupby("label", sort=False)["votes"].sum(), how)
        _ask_about_strangers(table.origin, uses)


def _joined(schemas: list[Schema], *, with_log: bool) -> tuple[Table, Roles]:
    """The first rows of each, where a role has the first file's header."""
    first = schemas[0]
    if len(schemas) == 1:
        return first.table, first.roles
    roles = {role: header for schema in schemas[::-1] for role, header in schema.roles.items()}
    frames = []
    for table, own, *_ in schemas:
        frame = table.profile.frame.iloc[: MANY_ROWS // len(schemas) + 1]
        names = {header: roles[role] for role, header in own.items()}
        kept = frame.columns.isin(list(names)) | ~frame.columns.isin(list(roles.values()))
        frame = frame.loc[:, kept].rename(columns=names)
        frame = frame.loc[:, ~frame.columns.duplicated()]
        frames.append(frame.assign(**{LOG: table.name} if with_log and LOG not in frame else {}))
    frame = pd.concat(frames, ignore_index=True)
    frame = frame.astype(str).where(frame.notna())
    asked = [roles[role] for role in ROLES[:3] if role in roles]
    replies = [roles[role] for role in REPLIES if role in roles]
    are_copies = frame.duplicated(asked + replies).sum() == frame.duplicated(asked).sum()
    if are_copies and LOG not in roles.values():
        frame = frame.drop(columns=LOG, errors="ignore")
    origin = f"{first.table.origin} and {counted(len(schemas) - 1, 'other')}"
    return replace(first.table, frame=frame, origin=origin, head=None), roles


def _uses(schemas: list[Schema], how: Reading) -> pd.DataFrame | None:
    """How often each labeler gives each label, in the whole of every file."""
    parts = []
    for table, roles, *_ in schemas:
        if "label" not in roles or "answer" in roles or "score" in roles:
            return None
        columns = coded_roles(table, roles)
        labeler = columns["labeler"]
        label = columns["label"]
        width = len(label.names) + 1
        pairs, counts = _counted(labeler.codes, label.codes, width)
        who, what = np.array(np.divmod(pairs, width)) - 1
        used = (who >= 0) & (what >= 0)
        names = {
            "labeler": labeler.names[who[used]].astype(str),
            "label": label.names[what[used]].astype(object),
        }
        part = pd.DataFrame(names | {"votes": counts[used]})
        parts.append(part[part["label"].astype(str).str.lower() != str(roles["label"]).lower()])
    uses = pd.concat(parts, ignore_index=True)
    keys = {label: class_key(label) for label in uses["label"].unique()}
    uses["key"] = uses["label"].map(keys)
    return uses[~uses["key"].isin(no_vote_keys(how))]


def _counted(first: Array, second: Array, width: int) -> tuple[Array, Array]:
    """The pairs of codes that occur, each as one number in which -1 has become 0, and how often."""
    codes = np.multiply(first, width, dtype=np.intp)
    codes += second
    codes += width + 1
    if codes.max(initial=0) > 4 * len(codes):
        return np.unique(codes, return_counts=True)
    counts = np.bincount(codes)
    return np.flatnonzero(counts), counts[counts > 0]


def _ask_about_strangers(origin: str, uses: pd.DataFrame) -> None:
    """Such as a labeler who answered in another language, or with codes for names."""
    labeler, names = pd.factorize(uses["labeler"])
    key = pd.factorize(uses["key"])[0]
    who, what = np.unique([labeler, key], axis=1)
    shared = np.bincount(what)[what] > 1
    alone = (np.bincount(who, shared) == 0) & (np.bincount(who) > 1)
    alone &= np.bincount(labeler, uses["votes"]) >= FEW
    if alone.any() and len(names) > 1:
        warn(
            f"{origin}: the labelers {listing(names[alone])} use no class that anyone else does. "
            "Spell their answers as the others do, or remove them."
        )


def _ask_about_uploads(schemas: list[Schema]) -> None:
    """Label Studio gives an uploaded file a random prefix and a number, in each project anew."""
    frames = [
        pd.DataFrame({"item": table.column(roles["item"]), UPLOAD: table.column(UPLOAD)})
        .astype(str)
        .drop_duplicates()
        for table, roles, format, _ in schemas
        if format.startswith("label-studio") and UPLOAD in table.headers
    ]
    if not frames or not all(frame[UPLOAD].is_unique for frame in frames):
        return
    names = pd.concat(frames).drop_duplicates()[UPLOAD]
    if names.duplicated().any():
        raise InputError(
            f"The upload {listing(names[names.duplicated()][:1])} is another item in each file, "
            "so no labelers would share it. ",
            advice(
                "To match items by the uploaded file's name, pass {columns}. ",
                columns={"item": UPLOAD},
            ),
            advice("If they are different items, name their field with {columns}."),
        )


def _ask_about_owners(schemas: list[Schema], how: Reading) -> bool:
    """Whether all files have one and the same labeler, as people's own copies of a tool do."""
    owners = [schema.table.coded(schema.roles["labeler"]).names.astype(str) for schema in schemas]
    if {tuple(names) for names in owners} != {tuple(owners[0][:1])} or not len(owners[0]):
        return False
    items = pd.concat(
        pd.Series(own.table.coded(own.roles["item"]).names.astype(str)) for own in schemas
    )
    if not items.duplicated().any() or any("question" in schema.roles for schema in schemas):
        return True
    frames = [
        table.frame[[roles[role] for role in ("item", *REPLIES) if role in roles]]
        .astype(str)
        .to_numpy()
        for table, roles, *_ in schemas
    ]
    if not all(np.array_equal(frame, frames[0]) for frame in frames):
        as_systems = {
            "item": [how.columns.get("item") or schemas[0].roles["item"], LOG],
            "system": LOG,
        }
        exported = schemas[0].format.startswith(("label-studio", "prodigy"))
        say(
            exported,
            f"Every file gives the same labeler, {owners[0][0]!r}, for the same items. ",
            "" if exported else advice(AS_SYSTEMS, columns=as_systems),
            advice(
                "If each file is another labeler's, pass {labeler_per_file}.", labeler_per_file=True
            ),
        )
    return True
