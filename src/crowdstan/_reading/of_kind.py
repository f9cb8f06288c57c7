"""Votes of a kind that was registered from outside the package."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from crowdstan._reading.files.sources import open_table
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.kind import Names, VoteKind
from crowdstan._reading.names import Coded, locate, recode
from crowdstan._reading.reading import class_list
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Array, Name, as_index


def read_kind(kind: VoteKind, source: Any, classes: Iterable[Name]) -> Votes:
    """From a table of ``item, labeler, question, answer``, in that kind's own names."""
    table = open_table(source, "votes")
    known = class_list(classes)
    roles = ("item", "labeler", "question", "answer")
    if absent := [role for role in roles if role not in table.headers]:
        raise InputError(f"{table.origin} lacks the columns {listing(absent)}. Add them.")
    item, labeler, question, answer = map(table.coded, roles)
    table.reject((item.codes < 0) | (labeler.codes < 0), "a name is empty", "Fill it in.")

    def among(column: Coded, role: str, names: Names) -> Array:
        codes = recode(column.codes, locate(as_index(names), column.names))
        table.reject(codes < 0, f"the {role} is unknown", f"Use {listing(names)}.")
        return codes.astype(np.int32)

    asked = among(question, "question", kind.question_names(known.tolist())) + kind.first_code
    answered = among(answer, "answer", kind.answer_names(known.tolist()))
    codes = Codes(item.codes, labeler.codes, asked, answered)
    return Votes(item.names, labeler.names, known, codes, classes_listed=True)
