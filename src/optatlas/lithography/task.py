"""The one form of every method that makes a mask."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from optatlas.core.errors import InputError
from optatlas.lithography.layout import Layout
from optatlas.lithography.legalise import legalise
from optatlas.lithography.optics import Kernels
from optatlas.lithography.settings import Correction
from optatlas.lithography.shapes import Corners, Shapes


@dataclass(frozen=True)
class Mask:
    """The clear parts of a mask, in the layout's coordinates."""

    main: Shapes
    """The features that print the target."""
    assists: Shapes = field(default_factory=lambda: Shapes.join([]))
    """Features that should not print. They must not overlap ``main``."""

    @property
    def shapes(self) -> Shapes:
        """Both together."""
        if not len(self.assists):
            return self.main
        return Shapes.from_corners(Corners.total([self.main.corners, self.assists.corners]))


@dataclass(frozen=True)
class MaskTask:
    """What a method may use."""

    layout: Layout
    """The target and its windows."""
    kernels: Kernels
    """The process, for windows of the same size."""
    correction: Correction = field(default_factory=Correction)
    """The effort and the mask rules."""
    seed: int = 0
    """The seed of every random choice."""
    device: str = "cpu"
    """Where to compute."""
    network: Path | None = None
    """A network trained for these kernels. A method that needs one otherwise trains its own."""

    def __post_init__(self) -> None:
        if self.layout.window != self.kernels.window:
            raise InputError(f"the kernels need a layout with {self.kernels.window} nm windows")

    @property
    def settled(self) -> Correction:
        """The correction with its effort chosen for this layout. Clips count as one window."""
        return self.correction.for_windows(len(self.layout.origins) if self.layout.halo else 1)

    @cached_property
    def start(self) -> Shapes:
        """The target, edited where it breaks the mask rules as drawn."""
        target = self.layout.target
        layers = target.corners, Corners.total([])
        mended = legalise(layers, self.correction.rules)
        return target if mended is layers else Shapes.from_corners(mended[0])


class MaskMethod(Protocol):
    """Makes the mask for a layout."""

    def __call__(self, task: MaskTask, /) -> Mask:
        """Correct the layout.

        Args:
            task: The layout, the process and the settings.

        Returns:
            The mask, in the layout's coordinates.
        """
