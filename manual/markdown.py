"""Tables for the manual."""

import re
from collections.abc import Iterable, Sequence


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table."""
    lines = [columns, ["---"] * len(columns), *([_cell(text) for text in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(text: str) -> str:
    """Outside code, keep what Markdown would take for markup."""
    parts = text.replace("``", "`").split("`")
    parts[::2] = [re.sub(r"([*<\[])", r"\\\1", part).replace("\\<", "&lt;") for part in parts[::2]]
    return "`".join(parts).replace("|", "\\|")
