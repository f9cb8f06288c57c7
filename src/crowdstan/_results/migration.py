"""Bring the contents of a file of an earlier format version up to date."""

from typing import Any

import numpy as np

from crowdstan._types import Array

_ANCHORED = (
    "An earlier release anchored this fit to majority vote. Its labels and predictions are as "
    "saved, but its posterior counts every vote twice, so its intervals are too narrow. Fit "
    "again for intervals."
)


def migrate(version: int, kind: str, metadata: dict[str, Any], arrays: dict[str, Array]) -> None:
    if version == 1 and kind != "preference fit":
        _name_the_family(metadata)
    if version == 2 and "anchor" in arrays:
        _replace_the_anchor(metadata, arrays)
    if version < 3 and "notes" in metadata:
        _mark_edited(metadata)


def _mark_edited(metadata: dict[str, Any]) -> None:
    """Only a sentence among the notes said so."""
    others = [note for note in metadata["notes"] if not note.startswith("The Stan program was ed")]
    metadata["edited"] = len(others) < len(metadata["notes"])
    metadata["notes"] = others


def _name_the_family(metadata: dict[str, Any]) -> None:
    """Version 1 names a fit's class, which may be a user's subclass, so go by the content."""
    paper = "yes-no" if metadata["kinds"] == ["theta"] else "dawid-skene"
    metadata["family"] = "crowd" if "pooling" in metadata["settings"] else paper
    if metadata["family"] == "crowd":  # It had no truth stage, and keeps its labels.
        metadata["settings"]["robust"] = False


def _replace_the_anchor(metadata: dict[str, Any], arrays: dict[str, Array]) -> None:
    """The truth stage of version 2 is that of today, with all weight on the wary reading."""
    anchored, distance, experts = arrays.pop("anchor")
    correlation, hedge, vote_variance, *mix = arrays.pop("truth_default")
    arrays["wariness"] = np.array([1, correlation, hedge, distance])
    arrays["repeat_correlation"] = np.zeros(len(arrays["copies"]) + 1)
    if vote_variance:
        arrays["mean_vote"] = np.outer([0, vote_variance], np.ones(len(arrays["copies"]) + 1))
        arrays["mean_vote_scale"] = np.append(arrays["positions"], 1)
    arrays["class_mix"] = np.array(mix)
    arrays["findings"] = np.array([experts, 0])
    if anchored:
        metadata["notes"].append(_ANCHORED)
