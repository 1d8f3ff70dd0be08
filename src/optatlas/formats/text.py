"""Users' files as text, in any encoding that we promise. A workbook's sheet comes as CSV."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from optatlas.core.errors import InputError
from optatlas.formats.streams import MIB as MIB
from optatlas.formats.streams import chunks as chunks
from optatlas.formats.streams import compression as compression
from optatlas.formats.streams import first_bytes as first_bytes
from optatlas.formats.streams import is_gzipped as is_gzipped
from optatlas.formats.streams import opened as opened
from optatlas.formats.streams import suffix as suffix
from optatlas.formats.streams import unzipped as unzipped
from optatlas.formats.workbook_cells import is_workbook, sheet_text

MAX_TEXT_BYTES = 256 * MIB
ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_HEAD = 512
_UNUSUAL = re.compile(r"[^\t-~]")


def likely_encodings(head: bytes) -> list[str]:
    """The encodings that the text ``head`` may be in, likeliest first; none if it is no text."""
    # Almost any bytes are valid UTF-16, so without a mark it is promised for Latin text only.
    promised = ENCODINGS if 5 * head[:_HEAD].count(0) > len(head[:_HEAD]) else ENCODINGS[:4]
    fits = from_bytes(head, cp_isolation=promised, threshold=math.inf, preemptive_behaviour=False)
    names = {name for match in fits for name in match.could_be_from_charset}
    # The library's own order is made for prose: it reads some short UTF-8 tables as "ZÃ¼rich".
    return sorted(
        filter(names.__contains__, ENCODINGS),
        key=lambda name: len(_UNUSUAL.findall(head[:_HEAD].decode(name, "ignore"))),
    )


def _cut(data: bytes, size: int) -> bytes:
    """At most ``size`` bytes, which end on a whole character in any of the encodings."""
    for end in range(size // 4 * 4, 0, -4) if len(data) > size else ():
        if data[end] & 0xC0 != 0x80 and all(b & 0xFC != 0xD8 for b in data[end - 2 : end]):
            return data[:end]
    return data


def decoded(data: bytes) -> str | None:
    """Bytes as text, without a byte-order mark; None if no encoding fits."""
    try:
        return data.decode(likely_encodings(data)[0]).removeprefix("\ufeff")
    except (IndexError, UnicodeDecodeError):
        return None


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Read UTF-8, UTF-16, UTF-32 or Windows-1252 text, with every line ending as ``\\n``."""
    if is_workbook(path):
        return sheet_text(path)
    start = first_bytes(path, 400)
    if start.startswith(b"PK\x03\x04"):
        raise InputError(f"{path}: is a zip archive, not text; unpack it, or save it as CSV")
    binary = bytes(8) in start  # a NUL in any encoding
    text = None if binary else decoded(b"".join(chunks(path, limit)))
    if text is None or "\0" in text:
        raise InputError(f"{path}: is not a text file, or is cut off; save it as UTF-8 text")
    return _with_newlines(text).rstrip("\x1a")


def first_text(path: Path, count: int) -> str:
    """About the first ``count`` characters, to tell a file's kind by; "" if it is no text."""
    if is_workbook(path):
        return sheet_text(path)[:count]
    text = decoded(_cut(first_bytes(path, 4 * count + 4), 4 * count)) or ""
    return _with_newlines(text[:count])


def text_pieces(path: Path, limit: int) -> Iterator[str]:
    """Yield a file's text a few megabytes at a time.

    The start of a stream cannot tell Windows-1252 from UTF-8, so bytes that are no UTF-8 come as
    Python's escapes, U+DC80 to U+DCFF.
    """
    encodings = likely_encodings(_cut(first_bytes(path, _HEAD + 4), _HEAD))
    if encodings and encodings[0] in ENCODINGS[2:]:
        decoder = codecs.getincrementaldecoder(encodings[0])("replace")
    else:
        decoder = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
    lines = io.IncrementalNewlineDecoder(decoder, translate=True)
    yield from map(lines.decode, chunks(path, limit))
    yield lines.decode(b"", final=True)
