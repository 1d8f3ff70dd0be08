"""Which step is safe from a start."""

from optatlas.firstorder.decrease.descent import backtracking
from optatlas.firstorder.decrease.landscape import Landscape
from optatlas.firstorder.decrease.task import Task
from optatlas.firstorder.meter import Meter
from optatlas.firstorder.objectives import operator_norm


def safe_steps(landscape: Landscape) -> dict[str, float | None]:
    """Steps of gradient descent from the start; None where they need a rho that is not known.

    ``level_step`` is safe for ever if rho_1 is right, and ``theory_step`` is the proof's.
    ``backtracked_step`` was only seen to work once.
    """
    start, bounded = landscape.start, landscape.rho1 is not None
    task = Task(landscape, Meter(1000), eps=1e-300, gamma=1)
    task.meter.run(lambda: backtracking(task, start))
    return {
        "loss": task.first,
        "hessian_norm": operator_norm(landscape.objective.hessian(start), len(start)),
        "backtracked_step": task.memory.get("step"),
        "level_step": 1 / landscape.curvature(landscape.height) if bounded else None,
        "theory_step": 1 / landscape.cautious if bounded else None,
        "L": landscape.smoothness if bounded else None,
        "R": landscape.third,
    }
