"""The bytes of users' files, unzipped if need be and within a size limit."""

import bz2
import gzip
import lzma
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from optatlas.core.errors import InputError
from optatlas.formats.workbooks import split_sheet

MIB = 1 << 20
ZIP_SUFFIXES = (".gz", ".bz2", ".xz")
_NAMES = {gzip.GzipFile: "gzip", bz2.BZ2File: "bzip2", lzma.LZMAFile: "xz"}
_GZIP_RATIO = 1040  # the most that gzip can pack
_CHUNK, _SUSPECT_BYTES, _SUSPECT_RATIO = 4 * MIB, 32 * MIB, 30


def plain_name(path: Path) -> Path:
    """A file's name without a sheet, or a suffix of compression."""
    name = Path(split_sheet(path)[0].name)
    return Path(name.stem) if name.suffix.lower() in ZIP_SUFFIXES else name


def suffix(path: Path) -> str:
    """The lower-case suffix, looking through a sheet's name and ``.gz``, ``.bz2`` or ``.xz``."""
    return plain_name(path).suffix.lower()


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], str | None]]:
    try:
        raw = open(split_sheet(path)[0], "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    # Opened by its number the file has no name, so xopen goes by its content alone.
    with raw, os.fdopen(raw.fileno(), "rb", closefd=False) as nameless:
        stream = xopen(nameless, "rb", threads=0)
        named = (name for kind, name in _NAMES.items() if isinstance(stream, kind))
        zipped = None if stream is nameless else next(named, "compressed")
        try:
            with stream:
                yield stream, zipped
        except Exception as error:  # each decompressor has errors of its own
            if not zipped or isinstance(error, ValueError | MemoryError):
                raise
            message = f"{path}: the {zipped} data is cut off or damaged; copy it again"
            raise InputError(message) from error


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A stream of a file's bytes, unzipped if need be."""
    with _opened(path) as (stream, _):
        yield stream


def compression(path: Path) -> str | None:
    """``gzip``, ``bzip2`` or ``xz`` if the content is that, whatever the name says."""
    with _opened(path) as (_, zipped):
        return zipped


def is_gzipped(path: Path) -> bool:
    """Whether the content is gzip."""
    return compression(path) == "gzip"


def first_bytes(path: Path, count: int) -> bytes:
    """The first ``count`` bytes, unzipped if need be."""
    with opened(path) as stream:
        return stream.read(count)


def chunks(path: Path, limit: int) -> Iterator[bytes]:
    """Yield a file's bytes, unzipped if need be, refusing more than ``limit`` of them."""
    zipped, stored = compression(path), split_sheet(path)[0].stat().st_size
    too_large = InputError(
        f"{path}: holds more than {limit / MIB:,.0f} MiB{' once unzipped' if zipped else ''}, "
        "the limit for this kind of file; split it or use a part"
    )
    if not zipped and stored > limit:
        raise too_large
    # Data that swells so much is measured first, so that a refusal costs no memory or disk.
    suspect, size = max(_SUSPECT_BYTES, _SUSPECT_RATIO * stored), 0
    if zipped == "gzip" and _GZIP_RATIO * stored < limit:
        suspect = limit
    with opened(path) as stream:
        while chunk := stream.read(_CHUNK):
            before, size = size, size + len(chunk)
            if size > limit or (before <= suspect < size and _exceeds(path, limit)):
                raise too_large
            yield chunk


def _exceeds(path: Path, limit: int) -> bool:
    with opened(path) as stream:
        while limit >= 0 and (count := len(stream.read(MIB))):
            limit -= count
    return limit < 0


@contextmanager
def unzipped(path: Path, limit: int) -> Iterator[Path]:
    """Yield a path to the plain content, for libraries that open files themselves."""
    if not compression(path):
        yield split_sheet(path)[0]
        return
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "content" + suffix(path))
        with plain.open("wb") as stream:
            stream.writelines(chunks(path, limit))
        yield plain
