"""The expected gain in hypervolume, in closed form for independent normal beliefs.

What a front does not dominate is split into boxes. The gain within a box is a product over the
goals, so its expectation is the product of one expectation for each.
"""

from collections.abc import Sequence

import numpy as np

from optatlas.bayesopt.targets import Target, excess

MAX_BOXES = 1000
_CELLS = 200_000


def open_boxes(
    front: np.ndarray, reference: np.ndarray, ceiling: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The [boxes, goals] lower and upper corners of what [points, goals] do not dominate.

    Many goals give very many boxes, of which the largest are kept.
    """
    low, high = reference[None].copy(), ceiling[None].copy()
    front = front[(front > reference).all(1)]
    cap = front.max(0, initial=-np.inf)
    cap = cap + (cap - reference) / 2
    for point in front[np.argsort(-front[:, 0])]:
        cut = (low < point).all(1)
        lows, highs, bottom, top = [low[~cut]], [high[~cut]], low[cut], high[cut]
        for j, value in enumerate(point):
            above = top[:, j] > value
            lows.append(bottom[above])
            highs.append(top[above])
            lows[-1][:, j], top[above, j] = value, value
        low, high = np.vstack(lows), np.vstack(highs)
        if len(low) > MAX_BOXES:
            kept = np.argsort(-(np.minimum(high, cap) - low).prod(1))[:MAX_BOXES]
            low, high = low[kept], high[kept]
    return low, high


def _beyond(goal: Target, mean: np.ndarray, sd: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """[points, levels]: by how much the utility is expected to pass each level."""
    mean, sd = mean[:, None], sd[:, None]
    if goal.goal != "near":
        return excess(goal.sign * mean - levels, sd)
    offset, reach = -np.abs(mean - goal.near), np.maximum(-levels, 0)
    return excess(offset + reach, sd) - 2 * excess(offset, sd) + excess(offset - reach, sd)


class HypervolumeGain:
    """The expected volume that a new point adds to a front of utilities."""

    def __init__(
        self, goals: Sequence[Target], front: np.ndarray, reference: np.ndarray, ceiling: np.ndarray
    ) -> None:
        self._goals = goals
        corners = np.stack(open_boxes(front, reference, ceiling))
        self._boxes = corners.shape[1]
        self._edges = [np.unique(own, return_inverse=True) for own in corners.transpose(2, 0, 1)]

    def __call__(self, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """[points] gains, from [points, goals] beliefs in the results' own units."""
        gains, size = np.empty(len(mean)), _CELLS // max(self._boxes, 1)
        for start in range(0, len(mean), size):
            part, volumes = slice(start, start + size), np.ones(1)
            for j, (goal, (levels, at)) in enumerate(zip(self._goals, self._edges, strict=True)):
                beyond = _beyond(goal, mean[part, j], sd[part, j], levels)
                low, high = at.reshape(2, -1)
                volumes = volumes * np.maximum(beyond[:, low] - beyond[:, high], 0)
            gains[part] = volumes.sum(1)
        return gains
