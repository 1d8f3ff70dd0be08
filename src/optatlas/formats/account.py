"""The account that readers give of a file: each part's role, and what the user should know.

Readers call :func:`note` and :func:`warn`. A job, and ``optatlas inspect``, collect both with
:func:`accounting`, so no reader returns them and no script passes them on.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

NOT_USED = "not used"
log = logging.getLogger("optatlas")


@dataclass
class Account:
    """What was read inside one :func:`accounting` block."""

    roles: dict[tuple[str, str], tuple[str, bool]] = field(default_factory=dict)
    """By file and part: its role, and whether that was guessed."""
    warnings: list[str] = field(default_factory=list)

    def entries(self) -> list[dict[str, Any]]:
        """The roles as ``summary.json`` has them under ``read``."""
        return [
            {"file": file, "name": name, "role": role, "guessed": guessed}
            for (file, name), (role, guessed) in self.roles.items()
        ]


_open: ContextVar[Account | None] = ContextVar("account", default=None)


@contextmanager
def accounting() -> Iterator[Account]:
    """Collect what the readers called in this block note and warn of."""
    token = _open.set(account := Account())
    try:
        yield account
    finally:
        _open.reset(token)


def note(path: Path, name: str, role: str, *, guessed: bool) -> None:
    """Give a column, array, layer or row its role. It is ``guessed`` unless a key states it."""
    if account := _open.get():
        account.roles[path.name, name] = role, guessed


def warn(path: Path, text: str) -> None:
    """Tell of a guess that could change the answer, or of data left out, and name the key."""
    line, account = f"{path.name}: {text}", _open.get()
    if not account or line not in account.warnings:
        log.warning("%s", line)
        if account:
            account.warnings.append(line)
