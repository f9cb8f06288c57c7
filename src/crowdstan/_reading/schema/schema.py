"""One source's settled reading."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from crowdstan._reading.schema.named import OWNER
from crowdstan._reading.table import Table


class Schema(NamedTuple):
    table: Table  # With a row per vote.
    roles: dict[str, Hashable]  # Its column for each role.
    format: str
    options: dict[str, Any]  # Those of ``read_votes`` that name all that was settled.

    def __str__(self) -> str:
        columns = {role: f"column {header!r}" for role, header in self.roles.items()}
        columns |= {"labeler": "the file as a whole"} if self.roles["labeler"] == OWNER else {}
        taken = self.table.sources or columns
        return f"{self.table.origin}, as {self.format}: " + ", ".join(
            f"{role} from {place}" for role, place in taken.items()
        )
