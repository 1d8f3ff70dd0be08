"""The errors that users see as one line, with no traceback."""

import difflib
import errno
import importlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import get_args

MAX_LISTED, MAX_NAME = 12, 200
OUT_OF_MEMORY = "ran out of memory; use a smaller input or size, or a machine with more"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class InputError(ValueError):
    """A file or setting is wrong. The message is one line that names the place and the fix."""

    def __str__(self) -> str:
        return printable(super().__str__())


def printable(text: str) -> str:
    """One safe line. A cell or a name may hold line breaks, or codes that a terminal obeys."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def listing(choices: Iterable[object]) -> str:
    """Join choices for a message, cutting a long list short."""
    names = [" ".join(str(choice).split())[:MAX_NAME] for choice in choices]
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(names[:MAX_LISTED]) + more if names else "none"


def suggest(wrong: object, choices: Iterable[object]) -> str:
    """Name the choice nearest to ``wrong``, or list them all when none is near."""
    names = {str(choice).casefold(): str(choice) for choice in choices}
    near = difflib.get_close_matches(str(wrong).casefold(), names, n=1)
    near = near or [name for name in names if str(wrong) and str(wrong).casefold() in name]
    if near:
        return f"did you mean '{names[near[0]]}'?"
    return f"the choices are {listing(names.values())}"


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse an argument that its ``Literal`` lacks, where a typo would pass for another choice."""
    if value not in (known := get_args(choices)):
        raise InputError(f"{name} must be one of {listing(known)}, not {value!r:.40}")


@contextmanager
def damage_reported(
    place: object, problem: str = "is cut off or damaged", fix: str = "save it again"
) -> Iterator[None]:
    """Blame a file for whatever goes wrong while it is parsed: every library has its own ways
    to fail on damaged bytes."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{place}: does not fit in memory, or is damaged; use a part") from error
    except Exception as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{place}: {problem} ({' '.join(reason.split())[:80]}); {fix}") from error


def explain_os_error(error: Exception) -> str:
    """An error as one line; one of the system's names its file, without its number."""
    if not isinstance(error, OSError) or not error.filename:
        return " ".join(str(error).splitlines())
    unwritable = error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
    fix = "; change its permissions, or use another folder" if unwritable else ""
    return str(InputError(f"{error.filename}: {error.strerror}{fix}"))


def is_out_of_memory(error: BaseException) -> bool:
    """Whether Python, numpy or torch could not allocate."""
    from_torch = ("can't allocate memory", "out of memory")
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and any(words in str(error) for words in from_torch)
    )


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{module} is not installed: run pip install ".[{extra}]" in a clone of optatlas'
        ) from error
