"""The SQL that creates the website's store, and that upgrades one of an earlier version."""

from importlib import resources


def script(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")
