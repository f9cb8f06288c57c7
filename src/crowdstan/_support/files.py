"""Write files so that a failure destroys nothing and a spreadsheet runs nothing."""

import codecs
import contextlib
import glob
import hashlib
import io
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from filelock import FileLock

from crowdstan._support.errors import CrowdstanError, InputError, advice
from crowdstan._support.locations import as_path
from crowdstan._support.types import PathLike, Series

# Leading apostrophes count too, so that escaping can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def escape_formula(cell: object) -> object:
    live = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if live else cell


def unescape_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and escape_formula(text[1:]) == text else text


def csv_text(table: pd.DataFrame, *, mark: bool = False) -> str:
    stream = io.BytesIO()
    _write_csv(table, stream, mark=mark)
    return stream.getvalue().decode()


def csv_writer(table: pd.DataFrame) -> Callable[[Path], None]:
    """A writer for :func:`write_files`."""

    def write(path: Path) -> None:
        with path.open("wb") as file:
            _write_csv(table, file, mark=True)

    return write


def parquet_writer(table: pd.DataFrame) -> Callable[[Path], None]:
    mixed = [name for name, dtype in table.dtypes.items() if dtype == np.dtype(object)]
    return lambda path: table.astype(dict.fromkeys(mixed, str)).to_parquet(path, index=False)


def _write_csv(table: pd.DataFrame, file: BinaryIO, *, mark: bool) -> None:
    """By Arrow, which is ten times as fast as pandas. A byte-order mark makes Excel read UTF-8."""
    import pyarrow as pa
    from pyarrow import compute, csv

    def holds(texts: list[Any], pattern: str) -> bool:
        return any(compute.any(compute.match_substring_regex(t, pattern)).as_py() for t in texts)

    def as_written(column: Series) -> Any:
        if column.dtype.kind in "iuf":
            return pa.array(column)
        codes = np.arange(len(column))
        names = pd.Index(column)
        if not isinstance(column.dtype, pd.StringDtype):  # Text needs no turning into text.
            codes, names = pd.factorize(column)
        text = pa.array(names.astype(str), pa.large_string())
        if holds([text], f"^{_FORMULA.pattern}"):
            text = pa.array(map(escape_formula, text.to_pylist()), pa.large_string())
        return text.take(pa.array(codes, mask=codes < 0))

    header = [as_written(pd.Series([str(name)])) for name in table.columns]
    body = [as_written(table.iloc[:, position]) for position in range(table.shape[1])]
    texts = [
        [column for column in part if column.type == pa.large_string()] for part in (header, body)
    ]
    if mark and holds(texts[0] + texts[1], r"[^\x00-\x7f]"):
        file.write(codecs.BOM_UTF8)
    for part, text in zip((header, body), texts, strict=True):
        quoting = "needed" if holds(text, '[",\r\n]') else "none"
        options = csv.WriteOptions(include_header=False, quoting_style=quoting, batch_size=1 << 16)
        csv.write_csv(pa.table(part, names=list(map(str, range(len(part))))), file, options)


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
    """Write every file beside its target, and move them into place only when all are whole.

    One run at a time writes to a folder, so any other draft of these files is a dead run's.
    """
    check_targets(writers, overwrite=overwrite)
    drafts = {p: p.with_name(f".{p.name[:100]}.{uuid.uuid4().hex[:8]}.partial") for p in writers}
    path = next(iter(writers))
    changed: list[Path] = []  # The folders that gain an entry.
    try:
        with _lock_for(path.parent):
            check_targets(writers, overwrite=overwrite)
            for path, write in writers.items():
                changed += [path.parent, *(own.parent for own in path.parents if not own.exists())]
                path.parent.mkdir(parents=True, exist_ok=True)
                for stale in path.parent.glob(
                    f".{glob.escape(path.name[:100])}.{'[0-9a-f]' * 8}.partial"
                ):
                    stale.unlink()
                write(drafts[path])
                with drafts[path].open("r+b") as draft:
                    os.fsync(draft.fileno())
            for path, draft_path in drafts.items():
                draft_path.replace(path)
            for folder in dict.fromkeys(changed):
                _sync_folder(folder)
    except OSError as error:
        raise CrowdstanError(
            f"Couldn't write {path}: {error.strerror or error}. Its old content is untouched. "
            "Free some space or choose another folder."
        ) from error
    finally:
        for draft_path in drafts.values():
            with contextlib.suppress(OSError):
                draft_path.unlink()


def _sync_folder(folder: Path) -> None:
    """Or a power cut could undo a rename. Windows and some network drives can't, and needn't."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _lock_for(folder: Path) -> FileLock:
    """Kept apart from the results, and let go by the system if its holder is killed."""
    key = hashlib.sha256(os.fsencode(f"{Path.home()} {folder.resolve()}")).hexdigest()[:16]
    return FileLock(Path(tempfile.gettempdir(), f"crowdstan-{key}.lock"))
