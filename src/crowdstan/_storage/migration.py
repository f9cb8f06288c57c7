"""Bring the contents of a file of an earlier format version up to date."""

from typing import Any

import numpy as np

from crowdstan._storage.old_gold import declare_the_audit
from crowdstan._support.types import Array

_ANCHORED = (
    "An earlier release anchored this fit to majority vote. Its labels are as "
    "saved, but its posterior counts every vote twice, so its intervals are too narrow. Fit "
    "again for intervals."
)
_SHIPPED_LIKELIHOOD = (
    "An earlier release made these labels, which ignore any edit to the likelihood. Fit again to "
    "follow such an edit."
)


def migrate(version: int, kind: str, metadata: dict[str, Any], arrays: dict[str, Array]) -> None:
    if version == 1 and kind != "preference fit":
        _name_the_family(metadata)
    if version == 2 and "anchor" in arrays:
        _drop_the_anchor(metadata, arrays)
    if "gold_probabilities" in arrays:
        arrays.setdefault("gold_like_others", arrays["gold_probabilities"])
    if version < 4 and "consulted" in arrays:
        _mark_picked(metadata["expert"], arrays)
    if version < 3 and "notes" in metadata:
        _mark_edited(metadata)
    if version < 4 and kind == "ranking fit":
        _share_the_wins(arrays)
    if version < 5 and kind == "ranking fit":  # A list counted as the pairs that it implies.
        arrays |= {f"{p}_listed": np.full(len(arrays[f"{p}_left"]), -1) for p in ("vote", "gold")}
    if version < 5 and "gold" in arrays:
        declare_the_audit(metadata, arrays)
        _drop_the_recalibration(kind, arrays)
    if version < 5 and metadata.get("edited"):
        metadata["notes"].append(_SHIPPED_LIKELIHOOD)
    if version < 5 and kind == "planner":
        _complete_the_ledger(metadata, arrays)


def _complete_the_ledger(metadata: dict[str, Any], arrays: dict[str, Array]) -> None:
    """The first versions had no prices, expert or skips."""
    metadata.setdefault("expert", -1)
    metadata.setdefault("unrecorded", 0.0)
    metadata.setdefault("first_items", len(arrays["gold"]))
    arrays.setdefault("prices", np.ones(0))
    for name in ("skipped", "consulted", "sampled", "picked"):
        arrays.setdefault(name, np.empty((3, 0), dtype=int))


def _drop_the_recalibration(kind: str, arrays: dict[str, Array]) -> None:
    """Its terms have changed, so it is learned again, as a planner's adjustments are."""
    arrays.pop("truth_coefficients", None)
    if kind == "planner":
        arrays.pop("copies", None)


def _share_the_wins(arrays: dict[str, Array]) -> None:
    """An outcome was 0 for left, 1 for a tie and 2 for right, and no labeler had views."""
    for prefix in ("vote", "gold"):
        arrays[f"{prefix}_share"] = 1 - arrays.pop(f"{prefix}_outcome") / 2
    arrays["views"] = np.zeros(0, dtype=int)


def _mark_edited(metadata: dict[str, Any]) -> None:
    """Only a sentence among the notes said so."""
    others = [note for note in metadata["notes"] if not note.startswith("The Stan program was ed")]
    metadata["edited"] = len(others) < len(metadata["notes"])
    metadata["notes"] = others


def _name_the_family(metadata: dict[str, Any]) -> None:
    """Version 1 names a fit's class, which may be a user's subclass, so go by the content."""
    paper = "yes-no" if metadata["kinds"] == ["theta"] else "dawid-skene"
    metadata["family"] = "crowd" if "pooling" in metadata["settings"] else paper
    if metadata["family"] == "crowd":  # It had no recalibration, and keeps its labels.
        metadata["settings"]["robust"] = False


def _drop_the_anchor(metadata: dict[str, Any], arrays: dict[str, Array]) -> None:
    anchored, _, experts = arrays.pop("anchor")
    arrays["repeat_correlation"] = np.zeros(len(arrays["copies"]) + 1)
    arrays["findings"] = np.array([experts, 0])
    if anchored:
        metadata["notes"].append(_ANCHORED)


def _mark_picked(expert: int, arrays: dict[str, Array]) -> None:
    """Every question for the expert that wasn't drawn at random counted as chosen for its doubt."""
    asked = np.hstack([arrays["consulted"], arrays["pending"][:, arrays["pending"][1] == expert]])
    arrays["picked"] = asked[:, ~np.isin(asked[0], arrays["sampled"][0])]
