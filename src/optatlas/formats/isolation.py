"""Running a library's parser in a child process, since some crash or spin on damaged bytes."""

import contextlib
import faulthandler
import os
import pickle
import resource
import signal
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, NoReturn, TypeVar

from optatlas.core.errors import InputError, damage_reported
from optatlas.core.forks import fork
from optatlas.formats.streams import MIB

T = TypeVar("T")

_SECONDS_PER_MIB = 30  # a packed MiB can hold a GiB


def isolated(
    path: Path, parse: Callable[[], T], *, seconds: float = 5, fix: str = "export it again"
) -> T:
    """The result of ``parse``, or an error that blames ``path``.

    It gets ``seconds`` of CPU time, and more for a large file.
    """
    seconds += _SECONDS_PER_MIB * path.stat().st_size / MIB
    reading, writing = os.pipe()
    with open(reading, "rb") as answers:
        # The child takes no lock that another thread of ours could hold.
        with open(writing, "wb") as out, warnings.catch_warnings(action="ignore"):
            if not (child := fork()):
                answers.close()
                _answer(path, parse, seconds, out)
        try:
            answer = pickle.load(answers)  # our own child's objects, never the file's bytes
        except (EOFError, pickle.UnpicklingError):
            answer = InputError(f"{path}: is damaged, or does not fit in memory; {fix}")
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    if isinstance(answer, InputError):
        raise answer
    return answer


def cap_memory(more: int) -> None:
    """In a child: let it take at most so many more bytes, where the system tells its size."""
    with contextlib.suppress(OSError, ValueError):  # or a lower limit already holds
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + more, size + more))


def _answer(path: Path, parse: Callable[[], object], seconds: float, out: IO[bytes]) -> NoReturn:
    try:
        faulthandler.disable()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            with damage_reported(path):
                answer = parse()
        except InputError as error:
            answer = error
        pickle.dump(answer, out, protocol=5)
        out.flush()
    finally:
        os._exit(0)
