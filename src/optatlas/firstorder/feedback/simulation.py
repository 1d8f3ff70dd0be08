"""Workers and step sizes as array axes: a whole sweep is one loop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.progress import track
from optatlas.firstorder.feedback import schemes
from optatlas.firstorder.feedback.problems import Problem
from optatlas.firstorder.feedback.rates import Setting
from optatlas.numerics.compressors import Compression, Compressor, relative_errors

_DIVERGED, _FLOOR, _NUMBERS_AT_ONCE, _CLOSELY = 1e8, 1e-16, 1 << 24, 100


@dataclass
class Descent:
    """One step size's run."""

    step: float
    rounds: float = math.inf
    """To the target; infinite if it did not get there."""
    gap: float = 1.0
    """The last (f - f*) / (f_0 - f*); infinite if it diverged."""
    curve: list[tuple[int, float]] = field(default_factory=lambda: [(0, 1.0)])
    errors: list[float] = field(default_factory=list)
    """The compressor's relative squared error, in the rounds that were looked at."""
    payload: int = 0
    """Bytes that a worker sends in a round."""


def simulate(
    problem: Problem,
    scheme: schemes.Scheme,
    compressor: Compressor,
    steps: Sequence[float],
    rounds: int,
    target: float = 1e-6,
    *,
    patience: float = math.inf,
    seed: int = 0,
) -> list[Descent]:
    """Run each step until its relative gap is at most ``target``.

    The gap is looked at in each of the first 100 rounds, then in every tenth. Runs are given up
    once they have taken ``patience`` times the rounds of the fastest.
    """
    first, least = problem.values(np.array([problem.start, problem.minimiser]))
    if not first > least:
        raise InputError("the start is a minimum already, so there is nothing to compare")
    runs, size = [Descent(float(step)) for step in steps], len(problem.start)
    count = max(1, _NUMBERS_AT_ONCE // (problem.workers * size))
    for begin in range(0, len(runs), count):
        active = runs[begin : begin + count]
        x, step = np.tile(problem.start, (len(active), 1)), np.array([run.step for run in active])
        memory = np.zeros((len(active), problem.workers, size))
        compress = _Watched(compressor, [problem.shape], seed)
        for done in track(range(1, rounds + 1), "rounds"):
            with np.errstate(all="ignore"):
                move, memory = scheme(problem.gradients(x), memory, step[:, None, None], compress)
                x -= move.mean(1)
                if done > _CLOSELY and done % 10 and done < rounds:
                    continue
                gaps = np.nan_to_num((problem.values(x) - least) / (first - least), nan=np.inf)
                errors = compress.errors(len(active))
            for run, gap, error in zip(active, gaps.tolist(), errors, strict=True):
                run.gap = max(gap, _FLOOR) if gap < _DIVERGED else math.inf
                run.curve.append((done, run.gap))
                run.errors += [error] if math.isfinite(error) else []
                run.rounds = done if run.gap <= target else math.inf
                run.payload = compress.payload(done)
            going = np.array([target < run.gap < math.inf for run in active])
            if not going.any() or done >= patience * min(run.rounds for run in runs):
                break
            active = [run for run, goes in zip(active, going, strict=True) if goes]
            x, memory, step = x[going], memory[going], step[going]
            compress.keep(going)
    return runs


class _Watched(Compression):
    _last: tuple[np.ndarray, np.ndarray] | None = None

    def __call__(self, v: np.ndarray) -> np.ndarray:
        self._last = v, super().__call__(v)
        return self._last[1]

    def errors(self, runs: int) -> list[float]:
        return relative_errors(*self._last).mean(1).tolist() if self._last else [0.0] * runs

    def payload(self, rounds: int) -> int:
        """A scheme that never compresses is taken to send everything."""
        if not self.calls:
            return Compressor("none").payload(self.shapes[0])
        return round(self.compressor.payload(self.shapes[0]) * self.calls / rounds)


def best_run(runs: Sequence[Descent]) -> Descent:
    """The first to reach the target or, if none did, the nearest."""
    return min(runs, key=lambda run: (run.rounds, run.gap))


def lyapunov_values(
    problem: Problem, setting: Setting, compress: schemes.Compress, rounds: int, memory: float = 0
) -> np.ndarray:
    """The paper's V in each round of one worker's run at eta*."""
    (matrix, scalar), scheme = setting.lyapunov(), getattr(schemes, setting.scheme)
    x, least = problem.start[None].copy(), problem.values(problem.minimiser[None])[0]
    u, found = np.full((1, 1, x.size), float(memory)), []
    for _ in range(rounds):
        move, later = scheme(g := problem.gradients(x), u, setting.best_step, compress)
        held = later if setting.scheme == "ef21" else u  # EF21 corrects d before it moves
        z = np.array([x[0] - problem.minimiser, g[0, 0], held[0, 0]])
        found.append((matrix * (z @ z.T)).sum() + scalar * (problem.values(x)[0] - least))
        x, u = x - move[:, 0], later
    return np.array(found)


class Parabola(Problem):
    """curvature x^2 / 2 in one dimension, where the worst cases are."""

    def __init__(self, curvature: float, start: float) -> None:
        self._bend, self.start, self.shape, self.workers = curvature, np.array([start]), (1,), 1
        self.minimiser = np.zeros(1)

    def values(self, x: np.ndarray) -> np.ndarray:
        """f at each point."""
        return self._bend / 2 * x[:, 0] ** 2

    def gradients(self, x: np.ndarray) -> np.ndarray:
        """[runs, 1, 1]."""
        return self._bend * x[:, None]

    def curvature(self, pooled: bool = False) -> tuple[float, float]:
        """Its one curvature, twice."""
        return self._bend, self._bend


def worst_values(setting: Setting, rounds: int) -> np.ndarray:
    """V on the setting's worst case, which shrinks by exactly rho* a round."""
    worst = setting.worst_case()
    problem = Parabola(worst.curvature, worst.x)
    return lyapunov_values(problem, setting, lambda v: worst.gain * v, rounds, worst.memory)
