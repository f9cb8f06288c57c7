"""Write files so that a failure destroys nothing and a spreadsheet runs nothing."""

import contextlib
import os
import re
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pandas as pd

from crowdstan._errors import CrowdstanError, InputError, advice
from crowdstan._locations import as_path
from crowdstan._types import PathLike

# Leading apostrophes count too, so that escaping can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def escape_formula(cell: object) -> object:
    live = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if live else cell


def unescape_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and escape_formula(text[1:]) == text else text


def csv_text(table: pd.DataFrame) -> str:
    safe = table.copy()
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [escape_formula(cell) for cell in safe.iloc[:, position].tolist()]
            safe.isetitem(position, pd.array(cells, dtype=object))
    header = [str(escape_formula(name)) for name in safe.columns]
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def csv_writer(table: pd.DataFrame) -> Callable[[Path], object]:
    """A writer for :func:`write_files`. The byte-order mark makes Excel read UTF-8."""
    text = csv_text(table)
    return lambda path: path.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def check_targets(paths: Iterable[PathLike], *, overwrite: bool) -> None:
    """Refuse, before any slow work, to write where it would fail or destroy."""
    for path in map(as_path, paths):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and path.stat().st_size and not overwrite:
            raise InputError(
                f"{path} already exists. ",
                advice("Choose another name, or replace it with {overwrite}.", overwrite=True),
            )
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Can't write {path}: {folder} isn't a writable folder.")


def write_file(path: PathLike, write: Callable[[Path], object], *, overwrite: bool) -> None:
    write_files({as_path(path): write}, overwrite=overwrite)


def write_files(writers: Mapping[Path, Callable[[Path], object]], *, overwrite: bool) -> None:
    """Write every file beside its target, and move them into place only when all are whole."""
    check_targets(writers, overwrite=overwrite)
    drafts = {p: p.with_name(f".{p.name[:100]}.{uuid.uuid4().hex[:8]}.partial") for p in writers}
    try:
        for path, write in writers.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(drafts[path])
            with drafts[path].open("r+b") as draft:
                os.fsync(draft.fileno())
        for path, draft_path in drafts.items():
            draft_path.replace(path)
    except OSError as error:
        raise CrowdstanError(
            f"Couldn't write {path}: {error.strerror or error}. Its old content is untouched. "
            "Free some space or choose another folder."
        ) from error
    finally:
        for draft_path in drafts.values():
            with contextlib.suppress(OSError):
                draft_path.unlink()
