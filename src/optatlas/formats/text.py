"""Opening users' files: gzip and bzip2, size limits and text encodings."""

import bz2
import codecs
import gzip
import io
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from optatlas.core.errors import InputError

MIB = 1 << 20
MAX_TEXT_BYTES = 256 * MIB
_GZIP_RATIO = 1040  # the most that gzip can pack
_CHUNK, _SUSPECT_BYTES, _SUSPECT_RATIO = 4 * MIB, 32 * MIB, 30
_OPENERS: dict[str | None, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, None: open}
_MARKS = (  # UTF-32's little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def suffix(path: Path) -> str:
    """The lower-case suffix, looking through ``.gz`` and ``.bz2``."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix


def compression(path: Path) -> str | None:
    """``gzip`` or ``bzip2`` if the content is that, whatever the name says."""
    try:
        with path.open("rb") as stream:
            head = stream.read(10)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if head.startswith(b"BZh") and head.endswith(b"1AY&SY"):
        return "bzip2"
    return "gzip" if head.startswith(b"\x1f\x8b\x08") else None


def is_gzipped(path: Path) -> bool:
    """Whether the content is gzip."""
    return compression(path) == "gzip"


def first_bytes(path: Path, count: int) -> bytes:
    """The first ``count`` bytes, unzipped if need be."""
    with opened(path) as stream:
        return stream.read(count)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A stream of a file's bytes, unzipped if need be."""
    zipped = compression(path)
    try:
        with _OPENERS[zipped](path, "rb") as stream:
            yield stream
    except (EOFError, zlib.error, OSError) as error:
        if not zipped:
            raise
        message = f"{path}: the {zipped} data is cut off or damaged; copy it again"
        raise InputError(message) from error


def chunks(path: Path, limit: int) -> Iterator[bytes]:
    """Yield a file's bytes, unzipped if need be, refusing more than ``limit`` of them."""
    zipped, stored = compression(path), path.stat().st_size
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
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "content" + suffix(path))
        with plain.open("wb") as stream:
            stream.writelines(chunks(path, limit))
        yield plain


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Read UTF-8, UTF-16, UTF-32 or Windows-1252 text, with every line ending as ``\\n``."""
    start = first_bytes(path, 400)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: is a workbook or zip archive, not text; save it as CSV")
    binary = bytes(8) in start  # a NUL in any encoding
    text = None if binary else _decode(b"".join(chunks(path, limit)))
    if text is None or "\0" in text:
        raise InputError(f"{path}: is not a text file, or is cut off; save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def first_text(path: Path, count: int) -> str:
    """About the first ``count`` characters, to tell a file's kind by; bad bytes are replaced."""
    data = first_bytes(path, 4 * count)
    return (
        data.decode(likely_encodings(data)[0], "replace")[:count]
        .replace("\r\n", "\n")
        .replace("\r", "\n")
    )


def text_pieces(path: Path, limit: int) -> Iterator[str]:
    """Yield a file's text a few megabytes at a time; bad bytes are replaced."""
    decoder = codecs.getincrementaldecoder(likely_encodings(first_bytes(path, 400))[0])("replace")
    yield from map(io.IncrementalNewlineDecoder(decoder, True).decode, chunks(path, limit))


def likely_encodings(head: bytes) -> list[str]:
    """The encodings that text which begins with ``head`` may be in, likeliest first."""
    if marked := [name for mark, name in _MARKS if head.startswith(mark)]:
        return marked[:1]
    even, odd = head[:400:2], head[1:400:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return ["utf-16-le"]
    if even.count(0) > len(even) / 2 > odd.count(0):
        return ["utf-16-be"]
    return ["utf-8", "cp1252"]


def _decode(data: bytes) -> str | None:
    for encoding in likely_encodings(data):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None
