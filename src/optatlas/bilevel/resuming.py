"""State that a checkpoint keeps, so that a killed run goes on where it was."""

from dataclasses import fields, is_dataclass
from typing import Any, ClassVar

import numpy as np

from optatlas.core.snapshots import capture, restore


class Resumable:
    """Saves the attributes that ``kept`` names, which are all that its methods change."""

    kept: ClassVar[tuple[str, ...]] = ()

    def state_dict(self) -> dict[str, Any]:
        """The state, as arrays and plain values."""
        return {name: _state_of(getattr(self, name)) for name in self.kept}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from an earlier state.

        Args:
            state: What :meth:`state_dict` returned.
        """
        for name in self.kept:
            setattr(self, name, _restored(getattr(self, name), state[name]))


def _is_live(thing: Any) -> bool:
    """Whether others may hold it too, so that it must be restored in place."""
    return isinstance(thing, np.random.Generator) or any(
        hasattr(thing, name) for name in ("state_dict", "copy_")
    )


def _state_of(thing: Any) -> Any:
    if is_dataclass(thing):
        return {field.name: _state_of(getattr(thing, field.name)) for field in fields(thing)}
    return capture(thing) if _is_live(thing) else thing


def _restored(thing: Any, state: Any) -> Any:
    if is_dataclass(thing):
        kind: Any = type(thing)
        return kind(**{name: _restored(getattr(thing, name), own) for name, own in state.items()})
    if _is_live(thing):
        restore(thing, state)
        return thing
    if isinstance(thing, list) and thing and _is_live(thing[0]):
        return list(map(_restored, thing, state))
    return state
