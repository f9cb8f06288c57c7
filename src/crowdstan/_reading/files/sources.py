"""Open a DataFrame or a file of any supported kind as a :class:`Table`."""

import io
import os
import re
from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdstan._reading.files.delimited import Needed, read_delimited
from crowdstan._reading.files.json_text import read_json
from crowdstan._reading.files.records import lists_in, only_list, table_of, unnested
from crowdstan._reading.files.store import is_store, read_store
from crowdstan._reading.files.text import decoded
from crowdstan._reading.files.unpack import check_shape, check_size, read_bytes, zip_members
from crowdstan._reading.files.workbook import read_workbook
from crowdstan._reading.headers import numbered
from crowdstan._reading.platforms import PLATFORMS, known_export
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.budgets import MANY_ROWS
from crowdstan._support.errors import InputError, advice
from crowdstan._support.locations import as_path

_KINDS = "Save it as CSV, TSV, JSON Lines, xlsx or Parquet."
_JSON_START = re.compile(r'\s*(\[\s*[{\]]|\{\s*["}])')


def open_table(
    source: object, what: str, how: Reading | None = None, needed: Needed | None = None
) -> Table:
    first, *others = open_tables(source, what, how or Reading(), needed)
    if others:
        raise InputError(f"{source} holds several files. Give the one with the {what}.")
    return first


def open_tables(
    source: object, what: str, how: Reading, needed: Needed | None = None
) -> list[Table]:
    """Tell the kind of file from its content, never from its name.

    Given ``needed``, a large file yields only those columns, and far sooner.
    """
    if isinstance(source, pd.DataFrame):
        table = Table(_with_named_index(source), f"The {what} table", apart=how.apart)
        return [_with_records(table, how)]
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The {what} must be a DataFrame or the path of a file, not {type(source).__name__}."
        )
    path = as_path(source)
    origin = str(source)
    if is_store(path):
        return [replace(read_store(path, origin), apart=how.apart)]
    place = path.absolute().parts
    tables = {}
    try:
        data = read_bytes(path, origin)
        members = zip_members(data, origin) if data.startswith(b"PK\x03\x04") else [("", data)]
        for member, content in members:
            if member and content.strip() == b"[]":
                continue
            own = f"{origin}, {member}" if member else origin
            stem = Path(member or path.name.removesuffix(".gz")).stem
            for number, table in enumerate(_tables_in(content, own, what, how, needed)):
                inner = (*Path(member).parts, *[table.name] * bool(table.name))
                tables[member, number] = replace(
                    table, name=table.name or stem, place=place + inner, apart=how.apart
                )
    except MemoryError:
        raise InputError(f"{origin} is too large for this machine's memory. Split it.") from None
    if not tables:
        raise InputError(f"{origin} is empty. It needs a file of {what}.")
    found = list(tables.values())
    if document := _as_document({Path(member): t for (member, _), t in tables.items()}, how):
        found = [
            replace(table_of([document], origin), name=path.stem, place=place, apart=how.apart)
        ]
    return [_with_records(table, how) for table in found]


def named_apart(tables: list[Table]) -> list[Table]:
    """Where files share a name, each gets as much of its path as tells it from the others."""

    def names(table: Table) -> list[str]:
        ends = (table.name, *table.place[-1:])
        folders = table.place[:-1]
        starts = range(len(folders), -1, -1)
        return ["/".join([*folders[start:], end]) for start in starts for end in ends]

    options = {table.place: names(table) for table in tables}
    uses = Counter(name for own in options.values() for name in set(own))
    return [
        replace(table, name=next((n for n in options[table.place] if uses[n] == 1), table.name))
        for table in tables
    ]


def _as_document(members: dict[Path, Table], how: Reading) -> dict[Hashable, Any]:
    """A zip of JSON with a folder of single objects is one document, and that folder a list."""
    document: dict[Hashable, Any] = {}
    if len(members) < 2 or how.labeler_per_file or not all(t.records for t in members.values()):
        return document
    in_folder = any(path.parent.name and _is_document(t) for path, t in members.items())
    depths = [len(path.parts) for path in members]
    # The document's own level, below any folder that wraps it. A file's name may hold slashes.
    top = max(min(depths) - 1 - (min(depths) == max(depths)), 0)
    for path, table in members.items() if in_folder else ():
        records = table.records or []
        if len(path.parts) > top + 1:
            document.setdefault(path.parts[top], []).extend(records)
        else:
            document[path.stem] = records[0] if len(records) == 1 else records
    return document


def _is_document(table: Table) -> bool:
    return len(table.records or ()) == 1 and not known_export(table)


def _with_records(table: Table, how: Reading) -> Table:
    if how.records is not None:
        return unnested(table, how.records)
    is_document = _is_document(table) and how.format not in PLATFORMS
    paths = list(lists_in(table.records[0])) if table.records and is_document else []
    return only_list(table, paths) if paths else table


def _tables_in(
    data: bytes, origin: str, what: str, how: Reading, needed: Needed | None
) -> list[Table]:
    if data.startswith(b"PK\x03\x04"):
        if [name for name, _ in zip_members(data, origin)] != [""]:
            raise InputError(f"{origin} is a zip file within a zip file. Unpack it first.")
        return read_workbook(data, origin, how)
    if how.sheet is not None:
        raise InputError(f"{origin} isn't a workbook, so ", advice("{sheet} doesn't apply."))
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return [Table(_with_named_index(_read_parquet(data, origin, needed)), origin)]
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{origin} is an old or an encrypted Excel workbook. {_KINDS}")
    text, encoding = decoded(data, how.encoding, origin, what)
    if not text or text.isspace():
        raise InputError(f"{origin} is empty. It needs a header and a row of {what}.")
    if _JSON_START.match(text):
        table = read_json(text, origin)
    else:
        table = read_delimited(text.encode(), origin, how, needed)
    return [table.having(encoding=encoding)]


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    if frame.columns.has_duplicates:
        frame = frame.set_axis(pd.Index(numbered(frame.columns), dtype=object), axis=1)
    return frame.reset_index(levels) if levels else frame


def _read_parquet(data: bytes, origin: str, needed: Needed | None) -> pd.DataFrame:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(io.BytesIO(data))
        check_shape(about.num_rows, about.num_columns, origin)
        check_size(
            sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)), origin
        )
        names = about.schema.to_arrow_schema().names
        coded = _of_few_texts(about, needed(names)) if needed and about.num_rows > MANY_ROWS else []
        table = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=coded).read()
        # Python's own integers keep an id's digits in a column with gaps, as floats wouldn't.
        return pd.DataFrame(table.to_pandas(integer_object_nulls=True, split_blocks=True))
    except InputError:
        raise
    except Exception as error:  # Arrow and pandas share no base class for their errors.
        raise InputError(f"{origin} is a damaged Parquet file ({error}). {_KINDS}") from error


def _of_few_texts(about: Any, wanted: Collection[Hashable]) -> list[str]:
    """The columns that the file holds as short codes, which spares coding them again."""
    rows = about.row_group(0)
    return [
        column.path_in_schema
        for column in map(rows.column, range(rows.num_columns))
        if column.path_in_schema in wanted
        and column.physical_type == "BYTE_ARRAY"
        and column.total_uncompressed_size < 2 * rows.num_rows
    ]
