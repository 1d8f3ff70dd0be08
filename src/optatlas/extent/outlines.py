"""A cloud's extreme points, and the choice of k of them by a matching to anchor directions."""

from dataclasses import dataclass

import numpy as np

from optatlas.extent.frames import squares
from optatlas.extent.kernels import Task, extreme_rows
from optatlas.extent.widths import even_directions, unit

RANKS, FEATURES = 7, 5
BEND = 0.2
"""An anchor u scores a point p by ⟨u, p⟩ - BEND |u| |p|², as the nearest-point kernel does."""


@dataclass(frozen=True)
class Outline:
    """The L distinct points of a whitened cloud that are extreme in one of M directions.

    Direction j + M / 2 is the opposite of direction j.
    """

    rows: np.ndarray
    """[L] their rows in the cloud."""
    points: np.ndarray
    """[L, d]."""
    normals: np.ndarray
    """[L, d] the mean of the directions in which each is extreme."""
    features: np.ndarray
    """[L, FEATURES] logarithms that no rotation changes: each one's share of the directions, the
    width lost if it and the next 0, 1 or 3 points go, and L."""
    leaders: np.ndarray
    """[M, RANKS] the points that reach farthest in each direction, the farthest first."""
    gaps: np.ndarray
    """[M, RANKS] how far they fall short of the first, as a share of the width."""


def outline_of(whitened: np.ndarray) -> Outline:
    """The outline of [n, d] points in the unit ball."""
    directions, found = extreme_rows(whitened)
    rows, owners = np.unique(found, return_inverse=True)
    points, count = whitened[rows], len(rows)
    reach = directions @ points.T
    leaders = np.argsort(-reach, axis=1)[:, np.minimum(np.arange(RANKS), count - 1)]
    top = np.take_along_axis(reach, leaders, axis=1)
    widths = top[:, :1] + np.roll(top[:, :1], len(top) // 2)
    gaps = (top[:, :1] - top) / widths.clip(min=1e-12)
    normals, lost = np.zeros_like(points), np.zeros((count, 3))
    np.add.at(normals, owners, directions)
    np.maximum.at(lost, owners, gaps[:, [1, 2, 4]])
    shares = np.log(np.bincount(owners) * count / len(directions))
    features = np.column_stack(
        [shares, np.log(lost + 1e-3) / 2 + 2, 0 * shares + np.log(count) - 3]
    )
    return Outline(rows, points, unit(normals) if count > 1 else normals, features, leaders, gaps)


def anchors(size: int, dimension: int) -> np.ndarray:
    """[k, d] even directions, scaled to tell neighbours apart.

    A width errs at both of its ends. With an odd number of directions in the plane, no two are
    opposite, and the two errors peak at different angles.
    """
    if dimension == 2 and size % 2 == 0 and size > 2:
        directions = np.vstack([even_directions(size - 1, 2), [0, 1]])
    else:
        directions = even_directions(size, dimension)
    return 4 * size ** (2 / (dimension - 1)) * directions


def matching(scores: np.ndarray) -> np.ndarray:
    """The rows of [L, k] scores that give the highest sum, with no row or column used twice."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(scores, maximize=True)[0]


def matched(task: Task) -> np.ndarray:
    """The extreme points that match the anchors best: what the network does before it learns."""
    outline, toward = outline_of(task.cloud.whitened), anchors(task.size, task.cloud.frame.rank)
    bias = -BEND * np.linalg.norm(toward[0]) * squares(outline.points)
    return outline.rows[matching(outline.points @ toward.T + bias[:, None])]
