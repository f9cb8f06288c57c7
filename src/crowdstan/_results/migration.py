"""Bring the contents of a file of an earlier format version up to date."""

from typing import Any


def migrate(version: int, kind: str, metadata: dict[str, Any]) -> None:
    if version == 1 and kind != "preference fit":
        # Version 1 names a fit's class, which may be a user's subclass, so go by the content.
        paper = "yes-no" if metadata["kinds"] == ["theta"] else "dawid-skene"
        metadata["family"] = "crowd" if "pooling" in metadata["settings"] else paper
        if metadata["family"] == "crowd":  # It had no truth stage, and keeps its labels.
            metadata["settings"]["robust"] = False
