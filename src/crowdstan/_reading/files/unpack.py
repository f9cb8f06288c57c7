"""A file's bytes, unpacked and within the limit on size."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from crowdstan._support.errors import InputError
from crowdstan._support.limits import FILE_SHARE_OF_MEMORY, MAX_COLUMNS, MAX_FILE_BYTES
from crowdstan._support.machine import memory_bytes

# Inspect AI packs its logs with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_LOG_HEADERS = {"header.json", "_journal/start.json"}
_CHUNK = 1 << 26
_BYTES_PER_CELL = 2  # A cell counts toward the limit as a digit and a separator would.
_XML_GROWTH = 4  # A workbook's cells take this much more memory than their XML.


def check_size(size: float, origin: str) -> None:
    limit = min(MAX_FILE_BYTES, FILE_SHARE_OF_MEMORY * memory_bytes())
    if size > limit:
        raise InputError(
            f"{origin} unpacks to more than {limit / 1e9:.2g} GB, the limit on this machine. Check "
            "that it is the right file, or keep only the columns and rows that you need."
        )


def check_shape(rows: int, columns: int, origin: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{origin} has a row of more than {MAX_COLUMNS:,} columns, which is the limit. Check "
            "its line ends, or save it with a row per vote."
        )
    check_size(_BYTES_PER_CELL * rows * columns, origin)


def read_bytes(path: Path, origin: str) -> bytes:
    try:
        check_size(path.stat().st_size, origin)
        data = path.read_bytes()
    except (OSError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        reason = getattr(error, "strerror", error)
        raise InputError(f"Can't read {origin}: {reason}. Check the path.") from error
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        # Its size is known only by unpacking it, so do that first without keeping anything.
        with gzip.open(io.BytesIO(data)) as file:
            while file.read(_CHUNK):
                check_size(file.tell(), origin)
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{origin} is a damaged gzip file. Export or copy it again.") from error


def zip_members(data: bytes, origin: str) -> Iterator[tuple[str, bytes]]:
    """The files in it. A workbook is a zip too, and is given whole with an empty name."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            size = sum(info.file_size for info in archive.infolist())
            is_workbook = "[Content_Types].xml" in names or "mimetype" in names
            check_size(size * (_XML_GROWTH if is_workbook else 1), origin)
            if is_workbook:
                yield "", data
                return
            is_log = not _LOG_HEADERS.isdisjoint(names)  # Its files are named by the user's ids.
            for name in sorted(set(names)):
                hidden = any(part.startswith((".", "__MACOSX")) for part in name.split("/"))
                if not name.endswith("/") and (
                    not hidden or (is_log and name.startswith("samples/"))
                ):
                    yield name, archive.read(name)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        ZstdError,
        zlib.error,
        RuntimeError,
        OSError,
        EOFError,
        ValueError,
    ) as error:
        raise InputError(
            f"{origin} isn't a readable xlsx workbook or zip file. Export it again."
        ) from error
