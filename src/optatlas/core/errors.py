"""The errors that users see as one line, with no traceback."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

MAX_LISTED = 12


class InputError(ValueError):
    """A file or setting is wrong. The message is one line that names the place and the fix."""


def listing(choices: Iterable[object]) -> str:
    """Join choices for a message, cutting a long list short."""
    names = [str(choice) for choice in choices]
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


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{module} is not installed: run pip install ".[{extra}]" in a clone of optatlas'
        ) from error
