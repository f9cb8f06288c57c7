"""The sheets of an xlsx workbook."""

import io
import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from crowdstan._reading.files.delimited import SAMPLE_ROWS, find_header, label_columns
from crowdstan._reading.files.unpack import check_shape
from crowdstan._reading.headers import LABELER, RESPONSE, candidates
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice, listing, warn

Rows = dict[int, list[str]]  # Those that hold anything, by their numbers.


def read_workbook(data: bytes, origin: str, how: Reading) -> list[Table]:
    """The one sheet that is meant or, with a labeler to each, all of them."""
    sheets, blanks = _sheets(data, origin)
    if how.sheet is not None:
        names = [
            name
            for n, name in enumerate(sheets)
            if str(how.sheet).casefold() == name.casefold() or how.sheet == n
        ]
        if not names:
            raise InputError(f"{origin} has no sheet {how.sheet!r}. Choose from {listing(sheets)}.")
        sheets = {names[0]: sheets[names[0]]}
    sheets = {name: rows for name, rows in sheets.items() if rows}
    if not sheets:
        raise InputError(f"{origin} is empty. It needs a header and rows.")
    tables = {name: _table(rows, origin, how) for name, rows in sheets.items()}
    most = max(score for _, score in tables.values())
    # A sheet of notes or of gold is no rival to one of votes, but a second sheet of votes is.
    meant = [
        name
        for name, (table, score) in tables.items()
        if score == most
        or (
            candidates(table.headers, RESPONSE)
            and (how.labeler_per_file or candidates(table.headers, LABELER))
        )
    ]
    _warn_of_uncomputed(data, origin, {name: blanks[name] for name in meant})
    if len(meant) == 1:
        table = tables[meant[0]][0]
        return [replace(table, name=meant[0]).having(sheet=meant[0]) if len(sheets) > 1 else table]
    if not how.labeler_per_file:
        raise InputError(
            f"{origin}: the sheets {listing(meant)} could each be meant. ",
            advice("If each is one labeler's, pass {labeler_per_file}. ", labeler_per_file=True),
            advice("Or choose one with {sheet}."),
        )
    return [
        replace(tables[name][0], origin=f"{origin}, sheet {name!r}", name=name) for name in meant
    ]


def _sheets(data: bytes, origin: str) -> tuple[dict[str, Rows], dict[str, set[str]]]:
    """Each sheet's rows, and its cells that were written without any value."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles, which don't matter.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets: dict[str, Rows] = {}
            blanks: dict[str, set[str]] = defaultdict(set)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record them wrongly.
                rows = sheets[sheet.title] = {}
                for number, cells in enumerate(sheet.iter_rows(), 1):
                    row = [cell.value for cell in cells]
                    blanks[sheet.title].update(c.coordinate for c in cells if _is_blank(c))
                    # A cell with only a style may lie far beyond the table.
                    if row.count(None) < len(row):
                        width = max(n for n, value in enumerate(row, 1) if value is not None)
                        rows[number] = list(map(_cell_text, row[:width]))
    except Exception as error:  # Zip, XML and openpyxl errors share no base class.
        raise InputError(
            f"{origin} isn't a readable xlsx workbook. Save it as xlsx or CSV."
        ) from error
    return sheets, blanks


def _is_blank(cell: Any) -> bool:
    """A formula that gave empty text has another type, and a gap between cells has no place."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")


def _warn_of_uncomputed(data: bytes, origin: str, blanks: dict[str, set[str]]) -> None:
    """A program that writes formulas leaves their values for a spreadsheet to work out."""
    import openpyxl

    for name in (name for name in blanks if blanks[name]):
        with warnings.catch_warnings(action="ignore"):
            sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True)[name]
            sheet.reset_dimensions()
            formulas = [
                c.coordinate for row in sheet.iter_rows() for c in row if c.data_type == "f"
            ]
        if lost := [cell for cell in formulas if cell in blanks[name]]:
            warn(
                f"{origin}: the cells {listing(lost)} hold formulas without values, and were read "
                "as empty. Open the workbook in a spreadsheet, and save it again."
            )


def _table(rows: Rows, origin: str, how: Reading) -> tuple[Table, int]:
    """With the number of roles that its header names."""
    check_shape(len(rows), width := max(map(len, rows.values())), origin)
    cells = pd.DataFrame(
        [r + [""] * (width - len(r)) for r in rows.values()], list(rows), dtype=object
    )
    found = find_header(cells[:SAMPLE_ROWS].to_numpy().tolist(), how)
    header = list(cells.iloc[found.row]) if how.header else list(map(str, range(width)))
    return label_columns(cells.iloc[found.row + how.header :], header, origin), found.evidence[0]


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
