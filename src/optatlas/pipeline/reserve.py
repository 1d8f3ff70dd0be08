"""A little disk space held back, so that a full disk can still be reported."""

import contextlib
import errno
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from optatlas.pipeline.layout import WORK

_BYTES = 1 << 20


def _reserve(root: Path) -> Path:
    return root / WORK / "locks" / "reserve"


def hold_reserve(root: Path) -> None:
    """Set the space aside, if there is plenty."""
    with contextlib.suppress(OSError):
        if not _reserve(root).exists() and shutil.disk_usage(root / WORK).free > 4 * _BYTES:
            _reserve(root).write_bytes(os.urandom(_BYTES))  # zeros may take no room


def is_full(error: BaseException | None) -> bool:
    """Whether an error, or its cause, is a full disk or a spent quota."""
    if error is None:
        return False
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or is_full(error.__cause__)


def with_room(root: Path, write: Callable[[], object]) -> None:
    """Call ``write``; if the disk is full, give up the reserve and call it again."""
    try:
        write()
    except OSError as error:
        if not is_full(error):
            raise
        _reserve(root).unlink(missing_ok=True)
        write()
