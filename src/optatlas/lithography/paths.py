"""The area that a GDSII or OASIS path covers, as KLayout reads it.

gdstk drops points that lie close together and mitres a path that doubles back, so its outlines
differ from what designers see.
"""

from collections.abc import Iterator

import gdstk
import numpy as np

_CAP_POINTS = 16  # on a round end
_EPSILON = 1e-10


def path_polygons(path: gdstk.FlexPath, unit: float) -> list[gdstk.Polygon]:
    """Polygons whose union is a path that was read from a file with this database unit."""
    spine, width, ends = np.rint(path.spine() / unit), path.widths()[0, 0] / unit, path.ends[0]
    half = round(abs(width)) / 2
    if isinstance(ends, tuple):
        beyond = round(ends[0] / unit), round(ends[1] / unit)
    else:
        beyond = (0, 0) if ends == "flush" else (int(half), int(half))
    outline = _outline(spine, half, beyond, rounded=ends == "round")
    polygons = [gdstk.Polygon(outline.tolist())]
    if len(spine) > 2:  # it may cross itself, and a reversed lobe would cancel other shapes
        polygons = gdstk.boolean(polygons, [], "or", precision=1)
    for polygon in polygons:
        polygon.scale(unit)
        polygon.layer, polygon.datatype = path.layers[0], path.datatypes[0]
        if path.repetition.size:
            polygon.repetition = path.repetition
    return polygons


def _outline(
    spine: np.ndarray, half: float, beyond: tuple[int, int], *, rounded: bool
) -> np.ndarray:
    """Out along the left side, and back along the right."""
    spine = spine[np.r_[True, np.diff(spine, axis=0).any(1)]]
    if len(spine) == 1:  # with no length, it runs along x
        spine, steps = spine[[0, 0]], np.array([[1.0, 0.0]])
    else:
        steps = np.diff(spine, axis=0)
        onwards = (_cross(steps[:-1], steps[1:]) == 0) & ((steps[:-1] * steps[1:]).sum(1) > 0)
        spine = spine[np.r_[True, ~onwards, True]]
        steps = np.diff(spine, axis=0)
    out = _left_side(spine, steps, half, beyond, rounded)
    back = _left_side(spine[::-1], -steps[::-1], half, beyond[::-1], rounded)
    points, offsets = map(np.array, zip(*out, *back, strict=True))
    return points + np.sign(offsets) * np.floor(np.abs(offsets) + 0.5)


def _left_side(
    spine: np.ndarray, steps: np.ndarray, half: float, beyond: tuple[int, int], rounded: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each vertex, as a point of the spine and an offset from it."""
    lengths = np.hypot(*steps.T)
    along = steps / lengths[:, None]
    left = half * along[:, ::-1] * (-1, 1)
    angles = np.pi * (np.arange(_CAP_POINTS // 2) + 0.5) / _CAP_POINTS
    cap = np.stack([np.sin(angles), np.cos(angles)], 1) / np.cos(angles[0]) if rounded else [(1, 1)]
    for across, out in cap:
        yield spine[0], across * left[0] - out * beyond[0] * along[0]
    for bend, point in enumerate(spine[1:-1]):
        into, onto = along[bend], along[bend + 1]
        turn, ahead = _cross(into, onto), into @ onto
        mitre = half * turn / max(1 + ahead, _EPSILON)  # how far back the two sides meet
        if turn < _EPSILON and ahead < -_EPSILON:  # outside a sharp bend the mitre is cut off
            yield point, left[bend] + half * into
            yield point, left[bend + 1] - half * onto
        elif mitre <= lengths[bend : bend + 2].min() + half:
            yield point, left[bend] - mitre * into
        else:
            yield from ((point, offset) for offset in (left[bend], np.zeros(2), left[bend + 1]))
    for across, out in cap[::-1]:
        yield spine[-1], across * left[-1] + out * beyond[1] * along[-1]


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
