"""Locks that the kernel frees when their process dies, so that none is ever stale."""

import errno
import fcntl
import os
from pathlib import Path

RUN_LOCK = "locks/run"
"""Held by the one Snakemake that works in a folder."""
JOBS_LOCK = "locks/jobs"
"""Shared by all running jobs, which may outlive that Snakemake."""
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Lock:
    """An advisory lock on a file. Where the file system has none, taking it always succeeds."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        self.enforced = True

    def take(self, *, shared: bool = False, wait: bool = False) -> bool:
        """Take the lock, and say whether that worked."""
        mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        try:
            fcntl.flock(self.descriptor, mode)
        except BlockingIOError:
            return False
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            self.enforced = False
        return True

    def release(self) -> None:
        """Give the lock up for good."""
        os.close(self.descriptor)
