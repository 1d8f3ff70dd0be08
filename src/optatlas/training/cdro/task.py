"""What a model is asked: the prompt's template, and the words that stand for the labels."""

import bisect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from optatlas.core.errors import InputError, suggest
from optatlas.formats.table_shapes import fold

_SLOT = re.compile(r"\{([^{}\"']+)\}")
LONGEST_TOKEN, _LONGEST_WORD = 32, 24


@dataclass(frozen=True)
class Task:
    """A classification or free-answer task."""

    fields: tuple[str, ...]
    label: str
    """The name of the label's column."""
    template: str
    """The prompt, with each field in braces."""
    words: Mapping[str, str]
    """Each label's word; empty for free answers."""
    max_tokens: int = 128
    group: str | None = None
    answer_tokens: int = 16
    """The longest free answer that is generated."""

    def __post_init__(self) -> None:
        slots = {fold(slot): slot for slot in _SLOT.findall(self.template)}
        for slot in sorted(set(slots) - set(map(fold, self.fields))):
            hint = suggest(slot, self.fields)
            raise InputError(f"template: {{{slots[slot]}}} is not a column of text; {hint}")
        for field in self.fields:
            if fold(field) not in slots:
                raise InputError(f"template: has no place for the text; add {{{field}}}")

    @property
    def free(self) -> bool:
        """Whether answers are free text, scored by exact match."""
        return not self.words

    def prompt(self, texts: Sequence[str]) -> str:
        """The template filled in. A space at its end belongs to the answer's first token."""
        values = dict(zip(map(fold, self.fields), texts, strict=True))
        return _SLOT.sub(lambda slot: values[fold(slot[1])], self.template.rstrip(" "))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Task":
        """Undo ``vars`` and JSON, and check each value's type."""
        known = {key: stored[key] for key in cls.__dataclass_fields__}
        return TypeAdapter(cls).validate_python(known)


def default_template(fields: Sequence[str], label: str) -> str:
    """A lone text, or a named line for each; then the label's name."""
    lines = [f"{field}: {{{field}}}" if len(fields) > 1 else f"{{{field}}}" for field in fields]
    return "\n".join([*lines, f"{label.replace('_', ' ').capitalize()}:"])


def _cut(text: str, room: int, count: Callable[[str], int]) -> str:
    end = bisect.bisect(range(1, len(text)), room, key=lambda n: count(text[:n]))
    space = text.rfind(" ", max(0, end - _LONGEST_WORD), end + 1)
    return text[: space if space > 0 else end].rstrip()


def truncated(texts: Sequence[str], room: int, count: Callable[[str], int]) -> list[str]:
    """Cut texts to ``room`` tokens in all. Short ones stay whole, and long ones share the rest."""
    kept = [text[: room * LONGEST_TOKEN] for text in texts]
    sizes = [count(text) for text in kept]
    for done, i in enumerate(sorted(range(len(kept)), key=sizes.__getitem__)):
        share = room // (len(kept) - done)
        if sizes[i] > share:
            kept[i] = _cut(kept[i], share, count)
        room -= min(sizes[i], share)
    return kept
