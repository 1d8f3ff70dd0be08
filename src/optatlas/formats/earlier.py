"""What earlier reads of the same file have put in the account."""

from pathlib import Path

from optatlas.formats import account


def has_role(path: Path, name: str) -> bool:
    """Whether an array or a sheet is in use already, so that a later read must not unlist it."""
    roles = held.roles if (held := account._open.get()) else {}
    return roles.get((path.name, name), (account.NOT_USED,))[0] != account.NOT_USED
