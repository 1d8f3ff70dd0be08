"""Content hashes of files, cached so that a run with nothing to do reads none of them."""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.files import write_text

# A file changed twice within one tick of a coarse clock would keep its change time.
_SETTLED_NS = 2_000_000_000
_LITTER = {".DS_Store", "Thumbs.db", "__pycache__", ".git", ".snakemake", ".ipynb_checkpoints"}


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold. The order of keys does not count."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class HashCache:
    """Facts derived from files, kept while size, inode and change time stay the same.

    The change time cannot be set by ``cp -p`` or ``touch``, so old dates hide no edit.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path, self._changed = path, False
        self._entries: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError):
            self._entries = json.loads(path.read_bytes()) if path else {}

    def derived(self, kind: str, file: Path, compute: Callable[[Path], Any]) -> Any:
        """``compute(file)``, from the cache if the file is unchanged."""
        try:
            stat, key = file.stat(), f"{kind}:{file}"
            stamp = [stat.st_size, stat.st_ino, stat.st_ctime_ns]
            if key in self._entries and self._entries[key][0] == stamp:
                return self._entries[key][1]
            settled = time.time_ns() - stat.st_ctime_ns > _SETTLED_NS
            value = compute(file)
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
        if settled:
            self._entries[key], self._changed = [stamp, value], True
        return value

    def content(self, path: Path) -> str:
        """The SHA-256 of a file, or a hash of the names and contents in a folder."""
        if not path.is_dir():
            return str(self.derived("sha256", path, _sha256))
        files, seen = {}, set()
        for folder, subfolders, names in os.walk(path, followlinks=True):
            seen.add(os.path.realpath(folder))
            subfolders[:] = [
                name
                for name in sorted(subfolders)
                if name not in _LITTER and os.path.realpath(Path(folder, name)) not in seen
            ]
            for file in (Path(folder, name) for name in names if name not in _LITTER):
                if file.is_file():
                    files[file.relative_to(path).as_posix()] = self.content(file)
        return digest(files)

    def save(self) -> None:
        """Keep what was computed, where the disk allows."""
        if self.path and self._changed:
            with contextlib.suppress(OSError):
                write_text(self.path, json.dumps(self._entries))


def _sha256(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"{file}: is a pipe or device, which cannot be read twice; save it first")
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
