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
    validation: Buyers
    """Buyers for choosing among checkpoints or variants."""
    training: Training = field(default_factory=Training)
    seed: int = 0
    device: str = "cpu"
    flow: Path | None = None
    """A trained flow for BundleFlow, which otherwise trains its own."""
    trace: list[tuple[int, float, float]] = field(default_factory=list)
    """A method may append (step, seconds, validation revenue) here as it learns."""
    figures: dict[str, float] = field(default_factory=dict)
    """It may leave further metrics here, by name."""


class MenuMethod(Protocol):
    """Makes a menu from past buyers."""

    def __call__(self, task: MenuTask, /) -> Menu:
        """Return the menu."""
