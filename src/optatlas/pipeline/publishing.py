"""Moving a complete result into ``results/``, so that readers never see half of one."""

import contextlib
import itertools
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.files import LaterFormat, read_json, write_json
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import SUMMARY

_KEPT = ".kept-"
log = logging.getLogger("optatlas")


def _aside(folder: Path, state: str) -> Path:
    return folder.with_name(f".{folder.name}.{state}")


_SUMMARY_KEYS = {
    **dict.fromkeys(
        ("key", "study", "kind", "name", "title", "purpose", "outcome", "sentence"), str
    ),
    **dict.fromkeys(("headline", "verdicts", "figures", "settings", "inputs"), dict),
    **dict.fromkeys(("files", "warnings"), list),
}


def read_summary(folder: Path) -> dict[str, Any] | None:
    """A result's ``summary.json``; None where there is no readable one."""
    try:
        return checked_summary(folder)
    except InputError:
        return None


def checked_summary(folder: Path) -> dict[str, Any] | None:
    """Likewise, but a result of a later format raises: it must be neither used nor replaced."""
    try:
        summary = read_json(folder / SUMMARY)
    except LaterFormat:
        raise
    except InputError:
        return None
    whole = all(isinstance(summary.get(key), kind) for key, kind in _SUMMARY_KEYS.items())
    whole = whole and isinstance(summary.get("hashes", {}), dict)
    return summary if whole and all(isinstance(name, str) for name in summary["files"]) else None


def damaged_files(folder: Path, summary: dict[str, Any], hashes: HashCache) -> list[str]:
    """The files of a result that are missing, or are not as they were published."""
    stored = summary.get("hashes", {})
    return [
        name
        for name in summary["files"]
        if not (folder / name).is_file()
        or (name in stored and hashes.content(folder / name) != stored[name])
    ]


def is_published(folder: Path, key: str, hashes: HashCache | None = None) -> bool:
    """Whether ``folder`` holds the whole result with this key."""
    summary = checked_summary(folder) or {}
    return summary.get("key") == key and not damaged_files(folder, summary, hashes or HashCache())


def seal(folder: Path, summary: dict[str, Any]) -> list[str]:
    """Write a result's summary, with the names and hashes of its files, and return the names."""
    files = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
    hashes = {name: HashCache().content(folder / name) for name in files}
    names = sorted([*files, SUMMARY])
    write_json(folder / SUMMARY, summary | {"files": names, "hashes": hashes})
    return names


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of ``folder`` if the block succeeds.

    Only files known to be the old result's are dropped. Those that the user added are kept, and
    those that were edited, or that no readable summary accounts for, are kept under a new name.
    """
    recover(folder)
    summary = checked_summary(folder) or {"files": []}
    new = _aside(folder, "new")
    new.mkdir(parents=True)
    try:
        yield new
        ours = set(summary["files"]) - set(damaged_files(folder, summary, HashCache()))
        for file in sorted(folder.rglob("*"), key=lambda file: _KEPT not in file.name):
            name = file.relative_to(folder)
            if not file.is_dir() and name.as_posix() not in ours:
                _keep(file, new / name)
        if folder.exists():
            folder.rename(_aside(folder, "old"))
        new.rename(folder)
    finally:
        recover(folder)


def _keep(file: Path, target: Path) -> None:
    if target.is_file() and file.is_file():
        with target.open("rb") as stream:
            if stream.read(file.stat().st_size) == file.read_bytes():
                return  # the same file, or one that was cut short
    if target.exists():
        names = (f"{file.stem}{_KEPT}{n}{file.suffix}" for n in itertools.count(1))
        target = next(path for path in map(target.with_name, names) if not path.exists())
        log.warning("%s is not as it was published, and is kept as %s", file.name, target.name)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(file, target, follow_symlinks=False)


def recover(folder: Path) -> None:
    """Clear up after :func:`replacing`, and undo it if it was killed between its two renames."""
    if _aside(folder, "old").exists() and not folder.exists():
        _aside(folder, "old").rename(folder)
    for state in ("old", "new"):
        shutil.rmtree(_aside(folder, state), ignore_errors=True)
