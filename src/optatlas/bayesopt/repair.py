"""Moving points onto a space's constraints, with every setting still on its steps."""

import math

import numpy as np

from optatlas.bayesopt.constraints import Amounts
from optatlas.bayesopt.factors import Range

_SWEEPS, _HALVINGS, _MOST_STEPS = 12, 30, 150
_TRACE = 0.01
"""A real setting that must differ from zero is at least this share of its range."""


def smallest_amounts(amounts: Amounts) -> np.ndarray:
    """Each factor's least value above zero."""
    least = np.maximum(np.where(amounts.low > 0, amounts.low, _TRACE * amounts.width), 0)
    for j, (grid, factor) in enumerate(zip(amounts.grids, amounts.factors, strict=True)):
        if grid is not None:
            least[j] = grid[grid > 0].min(initial=math.inf)
        elif factor.size < math.inf:
            least[j] = max(amounts.low[j], 1)
    return np.minimum(least, amounts.high)


class Repair:
    """Chooses which settings are zero, projects the rest onto the sums, and rounds them."""

    def __init__(self, amounts: Amounts) -> None:
        self._amounts, linear = amounts, amounts.sums.any(1)
        self._weights, self._slack = amounts.sums[linear], amounts.slack[linear]
        self._least, self._most = amounts.least[linear], amounts.most[linear]
        self._scale = np.abs(self._weights) @ amounts.width
        self._smallest = smallest_amounts(amounts)
        self._real = np.array([factor.size == math.inf for factor in amounts.factors])

    def __call__(
        self,
        points: np.ndarray,
        rng: np.random.Generator,
        *,
        keep: int | None = None,
        scatter: bool = False,
    ) -> np.ndarray:
        """Near points that meet the constraints, though a few may still not.

        The factor ``keep`` stays as it is. With ``scatter``, those that had to move go anywhere,
        since projection alone would heap them on the edges.
        """
        amounts, points = self._amounts, points.copy()
        if not (bad := ~amounts.met(points).all(1)).any():
            return points
        x = amounts.of(points[bad])
        low, high = self._support(x, np.array([i == keep for i in amounts.columns]), rng)
        x = self._projected(x, low, high)
        if scatter and len(self._weights):
            x = self._projected(self._walked(x, low, high, rng), low, high)
        points[bad] = amounts.put(points[bad], self._rounded(x, low, high, rng))
        return points

    def _support(
        self, x: np.ndarray, kept: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each point's own bounds, which leave room for only the largest counted settings."""
        amounts = self._amounts
        low, high = np.where(kept, x, amounts.low), np.where(kept, x, amounts.high)
        size = np.abs(x) / amounts.width + 1e-3 * rng.random(x.shape)
        fixed = ~amounts.may_vanish | (kept & (x != 0))
        for c in np.flatnonzero(amounts.is_count):
            members, gone = amounts.counts[c] > 0, (low == 0) & (high == 0)
            order = np.argsort(np.where(members & ~gone, -size - 2 * fixed, math.inf), 1)
            rank = order.argsort(1) + 1
            zero = members & (rank > amounts.most[c]) & ~fixed
            low[zero] = high[zero] = 0
            needed = members & (rank <= amounts.least[c]) & ~fixed & ~gone & ~zero
            low, fixed = np.where(needed, self._smallest, low), fixed | needed
        return low, high

    def _projected(self, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The nearest points, by finding each constraint's multiplier in turn."""
        x, multipliers = x.copy(), np.zeros((len(self._weights), len(x)))
        for _ in range(_SWEEPS):
            for c, weights in enumerate(self._weights):
                direction, used = weights * self._amounts.width**2, weights != 0
                x -= multipliers[c, :, None] * direction
                total = x.clip(low, high) @ weights
                wanted = total.clip(self._least[c], self._most[c])
                reach = (np.maximum(x - low, high - x)[:, used] / np.abs(direction[used])).max(1)
                multiplier, step = np.zeros(len(x)), reach * (wanted != total)
                for _ in range(_HALVINGS if step.any() else 0):
                    step /= 2
                    multiplier += np.copysign(step, wanted - total)
                    moved = x + multiplier[:, None] * direction
                    total = np.minimum(np.maximum(moved, low), high) @ weights
                multipliers[c] = multiplier
                x += multiplier[:, None] * direction
            gaps = np.abs(self._gaps(x.clip(low, high) @ self._weights.T)) / self._scale
            if len(self._weights) < 2 or gaps.max() < 1e-5:
                break
        return x.clip(low, high)

    def _gaps(self, totals: np.ndarray) -> np.ndarray:
        """What each sum lacks, or with a minus sign has too much."""
        gaps = totals.clip(self._least, self._most) - totals
        return gaps * (np.abs(gaps) > self._slack)

    def _walked(
        self, x: np.ndarray, low: np.ndarray, high: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Hit and run: move a few settings at a time to a random place on their allowed line."""
        width, equal = self._amounts.width, self._least == self._most
        held, others = (self._weights * width / self._scale[:, None])[equal], self._weights[~equal]
        floor = np.hstack([low, np.tile(self._least[~equal], (len(x), 1))])
        roof = np.hstack([high, np.tile(self._most[~equal], (len(x), 1))])
        for _ in range(min(8 * len(width), _MOST_STEPS)):
            keys = rng.random(x.shape) + (low == high)
            chosen = (keys.argsort(1).argsort(1) <= len(held)) & (low < high)
            line, rows = rng.standard_normal(x.shape) * chosen, held * chosen[:, None]
            gram = rows @ rows.transpose(0, 2, 1) + 1e-14 * np.eye(len(held))
            line -= (np.linalg.solve(gram, rows @ line[..., None]) * rows).sum(1)
            line *= width * (np.abs(line) > 1e-6)
            at, rate = np.hstack([x, x @ others.T]), np.hstack([line, line @ others.T])
            with np.errstate(divide="ignore", invalid="ignore"):
                ends = np.array([floor - at, roof - at]) / rate
            back = np.where(rate != 0, ends.min(0), -1e9).max(1)
            forth = np.where(rate != 0, ends.max(0), 1e9).min(1)
            x = (
                x
                + (rng.random(len(x)) * (forth - back) + back)[:, None]
                * line
                * (forth > back)[:, None]
            )
        return x

    def _either_side(self, x: np.ndarray) -> np.ndarray:
        """[2, points, columns]: the values that a person could set, below and above."""
        sides = np.empty((2, *x.shape))
        for j, (grid, factor) in enumerate(
            zip(self._amounts.grids, self._amounts.factors, strict=True)
        ):
            if grid is not None:
                above = np.searchsorted(grid, x[:, j]).clip(0, len(grid) - 1)
                sides[..., j] = grid[np.maximum(above - 1, 0)], grid[above]
                continue
            log = isinstance(factor, Range) and factor.log
            span = np.maximum(x[:, j], self._amounts.low[j]) if log else self._amounts.width[j]
            power = 10.0 ** (np.maximum(4 - log - np.floor(np.log10(span)), 0) * self._real[j])
            sides[..., j] = np.floor(x[:, j] * power) / power, np.ceil(x[:, j] * power) / power
        return sides

    def _rounded(
        self, ideal: np.ndarray, low: np.ndarray, high: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Round every setting, then change one at a time until the sums hold again."""
        sides = self._either_side(ideal)
        x = np.where(ideal - sides[0] < sides[1] - ideal, sides[0], sides[1]).clip(low, high)
        width, weights = self._amounts.width, self._weights
        fine = 10.0 ** np.maximum(12 - np.floor(np.log10(width)), 0)
        for _ in range(8 + len(width) // 2):
            gaps = self._gaps(totals := x @ weights.T)
            if not len(at := np.flatnonzero(gaps.any(1))):
                break
            worst = (np.abs(gaps[at]) / self._scale).argmax(1)
            wanted = (
                x[at] + gaps[at, worst, None] / np.where(weights == 0, math.inf, weights)[worst]
            )
            exact = np.where(self._real, np.rint(wanted * fine) / fine, x[at])
            options = np.array([*self._either_side(wanted), exact]).clip(low[at], high[at])
            change = options - x[at]
            left = np.abs(self._gaps(totals[at, None] + change[..., None] * weights.T))
            left = (left / self._scale).sum(3)
            # A change that settles all comes first: a short number, and not a trace of something.
            cost = np.abs(options - ideal[at]) / width + (x[at] == low[at])
            cost[2] += 2
            cost = np.where(left > 0, 9 + left * rng.uniform(1, 2, left.shape), cost)
            cost[(change == 0) | (weights[worst] == 0)] = math.inf
            side, j = np.divmod(cost.transpose(1, 0, 2).reshape(len(at), -1).argmin(1), len(width))
            x[at, j] = options[side, np.arange(len(at)), j]
        return x
