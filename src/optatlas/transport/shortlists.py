"""Compiled scans for each point's few best sites."""

import numpy as np

from optatlas.transport.laguerre.tree import compiled, inlined
from optatlas.transport.sphere import RADIUS


@inlined
def _insert(sites: np.ndarray, scores: np.ndarray, i: int, site: int, score: float) -> float:
    """Put a score that beats the last of row i in its place, and return the new last."""
    place = sites.shape[1] - 1
    while place and scores[i, place - 1] > score:
        sites[i, place], scores[i, place] = sites[i, place - 1], scores[i, place - 1]
        place -= 1
    sites[i, place], scores[i, place] = site, score
    return scores[i, -1]


@compiled
def least_in_rows(
    costs: np.ndarray, potentials: np.ndarray, sites: np.ndarray, scores: np.ndarray
) -> None:
    """Put each row's least c - g into ``scores``, which starts infinite, and ``sites``."""
    for i in range(len(costs)):
        last = np.inf
        for j in range(len(potentials)):
            if costs[i, j] - potentials[j] < last:
                last = _insert(sites, scores, i, j, costs[i, j] - potentials[j])


@compiled
def least_on_sphere(
    points: np.ndarray,
    places: np.ndarray,
    potentials: np.ndarray,
    sites: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Likewise for the arcs from ``points`` [n, 3] to ``places`` [M, 3]."""
    for i in range(len(points)):
        x, y, z, last = points[i, 0], points[i, 1], points[i, 2], np.inf
        for j in range(len(potentials)):
            chord = (places[j, 0] - x) ** 2 + (places[j, 1] - y) ** 2 + (places[j, 2] - z) ** 2
            reach = last + potentials[j]
            if chord < reach * abs(reach):  # no arc is shorter than its chord
                arc = 2 * RADIUS * np.arcsin(min(np.sqrt(chord) / (2 * RADIUS), 1.0))
                if arc - potentials[j] < last:
                    last = _insert(sites, scores, i, j, arc - potentials[j])
