"""Tables with a row per item and a column per labeler."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, counted, warn
from crowdstan._votes.headers import ITEM, QUESTION, Columns, RoleFinder
from crowdstan._votes.table import Table


def lengthen(table: Table, columns: Columns) -> Table:
    """A row per filled cell. With a question column, the cells are yes/no answers."""
    finder = RoleFinder(table.headers, table.origin, columns)
    item, question = finder.find("item", ITEM), finder.find("question", QUESTION)
    frame = table.frame
    if item is None and table.headers and isinstance(frame.index, pd.RangeIndex):
        first = frame.iloc[:, 0]
        if question is not None or first[first.notna() & (first != "")].is_unique:
            item = table.headers[0]
        elif table.from_text:
            finder.require("item", ITEM)
    labelers = [h for h in table.headers if h not in (item, question, "")]
    if not labelers:
        raise InputError(f"{table.origin}: a wide table needs a column per labeler.")

    cells = np.stack([table.column(header).to_numpy(dtype=object) for header in labelers], axis=1)
    cells[pd.isna(cells)] = ""
    row, column = np.nonzero(cells != "")
    if table.from_text and (count := int((cells == "NA").sum())):
        warn(
            f"{table.origin}: {counted(count, 'cell')} with 'NA' count as votes. If that means "
            "no vote, save them as empty cells."
        )
    long = {
        "item": (frame.index if item is None else table.column(item)).to_numpy()[row],
        "labeler": pd.Index(labelers, dtype=object).to_numpy()[column],
        "label" if question is None else "answer": cells[row, column],
    }
    if question is not None:
        long["question"] = table.column(question).to_numpy()[row]
    return replace(table, frame=pd.DataFrame(long, index=frame.index[row]))
