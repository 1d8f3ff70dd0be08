"""Atomic writes, and the versioned JSON that optatlas stores."""

import json
import math
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError

FORMAT = 1


class LaterFormat(InputError):
    """A file was stored by a later version of optatlas."""


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces ``path`` only if the block succeeds.

    The temporary name keeps the last suffix, since many writers pick their format by it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically, leaving the file alone if it already says the same."""
    data = text.encode(errors="backslashreplace")
    if path.is_file() and path.read_bytes() == data:
        return
    with atomic(path) as partial:
        partial.write_bytes(data)


def jsonable(value: Any) -> Any:
    """Reduce arrays, paths and non-finite numbers to strict JSON.

    NaN becomes null; infinities become "Infinity" and "-Infinity", which ``float`` reads back.
    """
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return str(value) if isinstance(value, Path) else value


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Store a JSON object with the format version, atomically.

    Args:
        path: The file to write.
        content: The object. Arrays in it are stored as lists.
    """
    stored = jsonable({"format": FORMAT, **content})
    write_text(path, json.dumps(stored, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """Read an object stored by :func:`write_json`, without its format version.

    Args:
        path: The file.

    Returns:
        The object.

    Raises:
        InputError: The file is missing, is not such an object, or has another format version.
    """
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}); restore it or run again") from error
    if not isinstance(content, dict) or "format" not in content:
        raise InputError(f'{path}: has no "format" key, so optatlas did not write it')
    if (version := content.pop("format")) != FORMAT:
        raise LaterFormat(
            f"{path}: has format {version}, not {FORMAT}; upgrade optatlas to read it"
        )
    return content
