"""The one form of every method that makes a menu."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menus import Menu
from optatlas.auctions.settings import Training


@dataclass(frozen=True)
class MenuTask:
    """What a method may use."""

    train: Buyers
    """Buyers to learn from."""
    validation: Buyers
    """Buyers for choosing among checkpoints or variants."""
    training: Training = field(default_factory=Training)
    """The size of the menu and the effort."""
    seed: int = 0
    """The seed of every random choice."""
    device: str = "cpu"
    """Where to compute."""
    flow: Path | None = None
    """A trained flow for BundleFlow, which otherwise trains its own."""
    trace: list[tuple[int, float, float]] = field(default_factory=list)
    """A method may append (step, seconds, validation revenue) here as it learns."""
    figures: dict[str, float] = field(default_factory=dict)
    """It may leave further metrics here, by name."""


class MenuMethod(Protocol):
    """Makes a menu from past buyers."""

    def __call__(self, task: MenuTask, /) -> Menu:
        """Learn a menu.

        Args:
            task: The buyers and the settings.

        Returns:
            A menu of the same items as ``task.train``.
        """
