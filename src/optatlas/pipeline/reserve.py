"""A little disk space held back, so that a full disk can still be reported."""

import contextlib
import os
from pathlib import Path

from optatlas.pipeline.layout import WORK

_BYTES = 1 << 20


def _reserve(root: Path) -> Path:
    return root / WORK / "locks" / "reserve"


def hold_reserve(root: Path) -> None:
    """Set the space aside, as far as there is any."""
    with contextlib.suppress(OSError):
        if not _reserve(root).exists():
            _reserve(root).write_bytes(os.urandom(_BYTES))  # zeros may take no room


def release_reserve(root: Path) -> None:
    """Free the space, for an error message and the index."""
    with contextlib.suppress(OSError):
        _reserve(root).unlink()
