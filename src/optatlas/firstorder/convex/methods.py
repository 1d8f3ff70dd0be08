"""The conversion with each learner, as methods for :func:`minimize`."""

from optatlas.firstorder.convex.conversion import (
    Conversion,
    Convex,
    Learner,
    StronglyConvex,
    Universal,
)
from optatlas.firstorder.convex.task import Task
from optatlas.firstorder.meter import Unsuitable


def convert(task: Task, learner: Learner) -> None:
    """Run the conversion with any learner."""
    conversion = Conversion(learner, task.start)
    while True:
        conversion.update(task.gradient(conversion.z))
        task.report(conversion.b)


def convex(task: Task) -> None:
    """Weights t and step 1/(4L), as in the paper."""
    convert(task, Convex(task.smoothness, task.project))


def tight(task: Task) -> None:
    """The largest weights and step that the proof allows. Unconstrained, it is FISTA."""
    convert(task, Convex(task.smoothness, task.project, tight=True))


def restart(task: Task) -> None:
    """The conversion with tight weights, and a restart whenever the average moves uphill.

    Args:
        task: The run, which ``minimize`` makes. Its problem must be smooth.
    """
    convert(task, Convex(task.smoothness, task.project, tight=True, restart=True))


def strong_paper(task: Task) -> None:
    """The strongly convex learner with the paper's constants."""
    if task.problem.region:
        raise Unsuitable("it takes no constraint; use strong")
    convert(task, StronglyConvex(task.smoothness, task.mu, tight=False))


def strong(task: Task) -> None:
    """The strongly convex learner with tight constants.

    Args:
        task: The run, which ``minimize`` makes. Its problem must be smooth, with ``mu`` above 0.
    """
    convert(task, StronglyConvex(task.smoothness, task.mu, task.project))


def universal(task: Task) -> None:
    """The universal learner, on the problem's bounded set or else in a growing ball.

    Args:
        task: The run, which ``minimize`` makes.
    """
    if region := task.problem.region or task.problem.enclosure:
        convert(task, Universal(region.diameter(task.start.shape), region.project))
    growing(task)


def growing(task: Task) -> None:
    """The universal learner, told nothing at all about the problem."""
    if task.problem.region:
        raise Unsuitable("it takes no constraint; use universal")
    convert(task, Universal())
