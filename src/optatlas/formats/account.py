"""The account that readers give of a file: each part's role, and what the user should know.

Readers call :func:`note` and :func:`warn`. A job, and ``optatlas inspect``, collect both with
:func:`accounting`, so no reader returns them and no script passes them on.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optatlas.core.errors import listing, printable

NOT_USED = "not used"
log = logging.getLogger("optatlas")


@dataclass
class Account:
    """What was read inside one :func:`accounting` block."""

    roles: dict[tuple[str, str], tuple[str, bool]] = field(default_factory=dict)
    """By file and part: its role, and whether that was guessed."""
    warnings: list[str] = field(default_factory=list)
    quiet: bool = False
    """Whether warnings are only collected, and not logged too."""

    def entries(self) -> list[dict[str, Any]]:
        """The roles as ``summary.json`` has them under ``read``."""
        return [
            {"file": file, "name": name, "role": role, "guessed": guessed}
            for (file, name), (role, guessed) in self.roles.items()
        ]


_open: ContextVar[Account | None] = ContextVar("account", default=None)


@contextmanager
def accounting(*, quiet: bool = False) -> Iterator[Account]:
    """Collect what the readers called in this block note and warn of."""
    token = _open.set(account := Account(quiet=quiet))
    try:
        yield account
    finally:
        _open.reset(token)


def note(path: Path, name: str, role: str, *, guessed: bool) -> None:
    """Give a column, array, layer or row its role. It is ``guessed`` unless a key states it."""
    if account := _open.get():
        account.roles[path.name, name] = role, guessed


def has_role(path: Path, name: str) -> bool:
    """Whether an array or a sheet is in use already, so that a later read must not unlist it."""
    roles = account.roles if (account := _open.get()) else {}
    return roles.get((path.name, name), (NOT_USED,))[0] != NOT_USED


def warn(path: Path, text: str) -> None:
    """Tell of a guess that could change the answer, or of data left out, and name the key."""
    line, account = printable(f"{path.name}: {text}"), _open.get() or Account()
    if line not in account.warnings:
        account.warnings.append(line)
        if not account.quiet:
            log.warning("%s", line)


def note_all(path: Path, names: Iterable[str], roles: Mapping[str, str]) -> None:
    """For a file whose parts have fixed names: give each the role in ``roles``, or none."""
    for name in names:
        note(path, name, roles.get(name, NOT_USED), guessed=True)


def by_role(entries: Iterable[Mapping[str, Any]]) -> list[list[str]]:
    """Rows of file, role, its parts and how that is known, for people to read."""
    names: dict[tuple[str, str, bool], list[str]] = {}
    for entry in entries:
        names.setdefault((entry["file"], entry["role"], entry["guessed"]), []).append(entry["name"])
    return [
        [file, role, listing(parts), "inferred" if guessed else "stated"]
        for (file, role, guessed), parts in names.items()
    ]


def unless_told(told: bool) -> AbstractContextManager[object]:
    """A block that gives no account if another job, which reads the same files, has ``told`` it."""
    return accounting(quiet=True) if told else nullcontext()


@contextmanager
def heard() -> Iterator[list[str]]:
    """Yield a list that ends up with this block's warnings, for a reader that returns them too."""
    lines: list[str] = []
    with nullcontext(outer) if (outer := _open.get()) else accounting() as account:
        start = len(account.warnings)
        yield lines
        lines += account.warnings[start:]
