"""Moving a complete result into ``results/``, so that readers never see half of one."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.files import read_json
from optatlas.pipeline.layout import SUMMARY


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
        summary = read_json(folder / SUMMARY)
    except InputError:
        return None
    whole = all(isinstance(summary.get(key), kind) for key, kind in _SUMMARY_KEYS.items())
    return summary if whole and all(isinstance(name, str) for name in summary["files"]) else None


def is_published(folder: Path, key: str) -> bool:
    """Whether ``folder`` holds every file of the result with this key."""
    summary = read_summary(folder) or {}
    return summary.get("key") == key and all((folder / f).exists() for f in summary["files"])


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of ``folder`` if the block succeeds.

    Files that the user added to the old result are kept.
    """
    recover(folder)
    new = _aside(folder, "new")
    new.mkdir(parents=True)
    try:
        yield new
        ours = set((read_summary(folder) or {}).get("files", ()))
        for file in folder.rglob("*"):
            name = file.relative_to(folder)
            if not file.is_dir() and name.as_posix() not in ours and not (new / name).exists():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, new / name, follow_symlinks=False)
        if folder.exists():
            folder.rename(_aside(folder, "old"))
        new.rename(folder)
    finally:
        recover(folder)


def recover(folder: Path) -> None:
    """Clear up after :func:`replacing`, and undo it if it was killed between its two renames."""
    if _aside(folder, "old").exists() and not folder.exists():
        _aside(folder, "old").rename(folder)
    for state in ("old", "new"):
        shutil.rmtree(_aside(folder, state), ignore_errors=True)
