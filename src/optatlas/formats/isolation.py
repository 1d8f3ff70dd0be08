"""Running a library's parser in a child process, since some crash or spin on damaged bytes."""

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
from optatlas.formats.text import MIB

T = TypeVar("T")

_SECONDS_PER_MIB = 30  # a packed MiB can hold a GiB


def isolated(path: Path, parse: Callable[[], T], *, seconds: float = 5) -> T:
    """The result of ``parse``, or an error that blames ``path``.

    It gets ``seconds`` of CPU time, and more for a large file.
    """
    seconds += _SECONDS_PER_MIB * path.stat().st_size / MIB
    reading, writing = os.pipe()
    with open(reading, "rb") as answers:
        # The child takes no lock that another thread of ours could hold.
        with open(writing, "wb") as out, warnings.catch_warnings(action="ignore"):
            if not (child := os.fork()):
                answers.close()
                _answer(path, parse, seconds, out)
        try:
            answer = pickle.load(answers)  # our own child's objects, never the file's bytes
        except (EOFError, pickle.UnpicklingError):
            answer = InputError(f"{path}: is damaged, or does not fit in memory; export it again")
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    if isinstance(answer, InputError):
        raise answer
    return answer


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
