"""Cutting axis-parallel segments, and finding those that lie near each other."""

import numpy as np
from scipy.spatial import cKDTree

_CHUNK = 64


def ranks(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes, the group of each member and its place in that group."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (counts.cumsum() - counts)[group]


def near_pairs(starts: np.ndarray, ends: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Indices ``a < b`` of the segments that come within ``reach`` in both x and y."""
    low, high = np.minimum(starts, ends), np.maximum(starts, ends)
    counts = (high - low).sum(1) // _CHUNK + 1
    owner, place = ranks(counts)
    middles = low[owner] + (high - low)[owner] * ((place + 0.5) / counts[owner])[:, None]
    found = cKDTree(middles).query_pairs(reach + _CHUNK, p=np.inf, output_type="ndarray")
    codes = np.sort(owner[found[:, 0]] * len(low) + owner[found[:, 1]])
    a, b = np.divmod(codes[np.diff(codes, prepend=-1) != 0], max(len(low), 1))
    keep = a != b
    for axis in (0, 1):
        keep &= np.maximum(low[a, axis] - high[b, axis], low[b, axis] - high[a, axis]) <= reach
    return a[keep], b[keep]
