"""The text of a corpus, as a stream: text files, JSON lines, tables, folders and globs."""

import functools
import glob
import itertools
import json
import re
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError, suggest
from optatlas.formats.account import note, note_all, warn
from optatlas.formats.tables import read_table
from optatlas.formats.text import MAX_TEXT_BYTES, MIB, decoded, suffix, text_pieces
from optatlas.formats.workbook_cells import is_workbook
from optatlas.formats.workbooks import SUFFIXES, split_sheet

MAX_FILE_BYTES = 1024 * 1024 * MIB
JSON_SUFFIXES, TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv")
_ESCAPES = re.compile("[\udc80-\udcff]+")
_JSON = json.JSONDecoder(strict=False)


class _NotText(InputError):
    pass


@functools.lru_cache(4096)
def _unescaped(escapes: str) -> str:
    """A corpus is often joined from files in several encodings, so each stretch stands alone."""
    return (decoded(b" " + escapes.encode(errors="surrogateescape")) or " \ufffd")[1:]


def find_files(source: Path | str, include: str = "**/*") -> list[Path]:
    """The files of a path or a glob, in name order. A folder gives its visible ones that match."""
    path = Path(source)
    if split_sheet(path)[0].is_file():
        return [path]
    folder, pattern = (path, include) if path.is_dir() else (Path(), str(source))
    names = sorted(glob.glob(pattern, root_dir=folder, recursive=True))
    if files := [folder / name for name in names if (folder / name).is_file()]:
        return files
    raise InputError(f"{source}: has no file that matches '{pattern}'; check the path or include")


def read_documents(files: list[Path], field: str | None = None) -> Iterator[str]:
    """Yield the text of ``files`` in pieces, with a newline after each document.

    Args:
        files: Text, JSON lines or tables, perhaps zipped. Among several, binary ones are skipped.
        field: The key or column that holds the text; by default ``text``, or chat ``messages``.
    """
    for file in files:
        try:
            if suffix(file) in JSON_SUFFIXES:
                yield from _fields(file, field)
            elif len(files) > 1 and not field and is_workbook(file):
                warn(file, "is a workbook, and is left out; set field to read it")
            elif suffix(file) in (*TABLE_SUFFIXES, *SUFFIXES):
                yield from _column(file, field)
            else:
                yield from _ended(_decoded(file))
        except _NotText:
            if len(files) == 1:
                raise
            warn(file, "is not text, and is left out; set include to say which files are read")


def builtin_documents() -> Iterator[str]:
    """Python's help topics, then the top level of its standard library: about 5 MB."""
    from pydoc_data.topics import topics

    for key in sorted(topics):
        yield from _ended([topics[key]])
    yield from read_documents(find_files(sysconfig.get_path("stdlib"), "*.py"))


def _ended(pieces: Iterable[str]) -> Iterator[str]:
    last = "\n"
    for last in filter(None, pieces):
        yield last
    if not last.endswith("\n"):
        yield "\n"


def _decoded(file: Path, limit: int = MAX_FILE_BYTES) -> Iterator[str]:
    pieces = text_pieces(file, limit)
    first = next(pieces)
    if "\0" in first[:4096] or first.startswith("%PDF"):
        raise _NotText(f"{file}: is not text; save it as UTF-8 text or JSON lines")
    for piece in itertools.chain([first], pieces):
        yield piece if piece.isascii() else _ESCAPES.sub(lambda run: _unescaped(run[0]), piece)


def _lines(file: Path, limit: int) -> Iterator[str]:
    begun: list[str] = []
    for piece in _decoded(file, limit):
        *whole, rest = piece.split("\n")
        if whole:
            whole[0], begun = "".join([*begun, whole[0]]), []
        begun.append(rest)
        if sum(map(len, begun)) > MAX_TEXT_BYTES:
            raise InputError(f"{file}: has a line over {MAX_TEXT_BYTES // MIB} MiB; split it")
        yield from whole
    yield "".join(begun)


def json_records(file: Path, limit: int = MAX_FILE_BYTES) -> Iterator[tuple[str, Any]]:
    """The values of JSON lines or of a JSON list, each with its place, such as "line 3"."""
    lines = ((n, line) for n, line in enumerate(_lines(file, limit), 1) if line.strip(" \t\x1a"))
    may_be_one = suffix(file) == ".json"
    for number, line in lines:
        if may_be_one and (line.lstrip().startswith("[") or line.strip() == "{"):
            whole = _parsed("".join(_decoded_within_limit(file)), file, 1)
            items = whole if isinstance(whole, list) else [whole]
            yield from ((f"item {i}", item) for i, item in enumerate(items, 1))
            return
        yield f"line {number}", _parsed(line.lstrip("\ufeff"), file, number)


def _decoded_within_limit(file: Path) -> Iterator[str]:
    size = 0
    for piece in _decoded(file):
        if (size := size + len(piece)) > MAX_TEXT_BYTES:
            raise InputError(
                f"{file}: is one JSON value of over {MAX_TEXT_BYTES // MIB} MiB; "
                "save it as JSON lines, one document a line"
            )
        yield piece


def _parsed(text: str, file: Path, number: int) -> Any:
    try:
        return _JSON.decode(text.rstrip("\x1a"))
    except (ValueError, RecursionError) as error:
        number += getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "nested too deeply, or a number too long")
        raise InputError(
            f"{file}: line {number} is not valid JSON ({reason}); correct or delete it"
        ) from None


def _fields(file: Path, field: str | None) -> Iterator[str]:
    for number, (place, record) in enumerate(json_records(file)):
        key, text = _text_of(record, field, f"{file}: {place}")
        if key and not number:
            note_all(file, record, {})
            note(file, key, "text", guessed=not field)
        yield from _ended([text])


def _text_of(record: Any, field: str | None, place: str) -> tuple[str | None, str]:
    """The field that holds a record's text, and that text."""
    key, value = None, record
    if isinstance(record, dict):
        keys = {key.strip().casefold(): key for key in record}
        wanted = [field] if field else ["text", "messages"]
        found = [name if name in record else keys.get(name.casefold()) for name in wanted]
        if (key := next(filter(None, found), None)) is None:
            hint = suggest(wanted[0], record)
            raise InputError(f"{place} has no field '{wanted[0]}'; name one with field: {hint}")
        value = record[key]
    if isinstance(value, list):
        value = "\n".join(_message(message, place) for message in value)
    if not isinstance(value, str):
        raise InputError(f"{place} holds {json.dumps(value)[:30]}, not text; correct or delete it")
    return key, value.replace("\r\n", "\n").replace("\r", "\n")


def _message(message: Any, place: str) -> str:
    content = message.get("content") or "" if isinstance(message, dict) else None
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        content = "".join(str(part.get("text", "")) for part in content)
    if not isinstance(content, str) or "role" not in message:
        raise InputError(f"{place} has a message without a role and a content; correct it")
    return f"{message['role']}: {content}"


def _column(file: Path, field: str | None) -> Iterator[str]:
    try:
        table = read_table(file, [field or "text"])
    except InputError as error:
        if field or is_workbook(file):
            raise
        reason = str(error).removeprefix(f"{file}: ")
        warn(file, f"it is read as plain text; to use one column, set field ({reason})")
        return _ended(_decoded(file))
    column = table.columns[table.index(field or "text")]
    note_all(file, table.columns, {})
    note(file, column, "text", guessed=not field)
    return itertools.chain.from_iterable(_ended([cell]) for cell in table.text(column))
