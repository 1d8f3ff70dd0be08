"""What a search method is given, and the form that it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.space import Goal, Space


@dataclass(frozen=True)
class Task:
    """One search."""

    space: Space
    """What may be tried."""
    goal: Goal = "min"
    """Whether results should be high or low."""
    seed: int = 0
    """The seed of every random choice."""
    initial: int | None = None
    """Runs in the starting design; None leaves it to the method."""
    generations: int = 10
    """The effort of the genetic search for each suggestion."""
    targets: Mapping[str, Any] | None = None
    """In place of ``goal``, for :class:`Campaign`: what is wanted of each result."""
    replicates: bool | Literal["auto"] = False
    """For :class:`Optimizer`: whether a tried row may be suggested again."""


class SearchMethod(Protocol):
    """The form of a method of the heat_kernels study, built in or the user's."""

    def __call__(self, task: Task) -> Campaign:
        """Start a search.

        Args:
            task: The space, the goal and the effort.

        Returns:
            A campaign with no runs yet.
        """
