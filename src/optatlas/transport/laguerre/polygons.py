"""Cells in the plane: a rectangle clipped by rival sites, and an image's integrals over them."""

import numpy as np

from optatlas.transport.laguerre.tree import MAX_DEPTH, compiled, next_leaf, start_search

_GAUSS = 0.5 / 3**0.5


@compiled
def clip_polygons(
    sites: np.ndarray,
    heights: np.ndarray,
    spans: np.ndarray,
    bounds: np.ndarray,
    half: np.ndarray,
    first: int,
    hint_starts: np.ndarray,
    hints: np.ndarray,
    needed: np.ndarray,
    starts: np.ndarray,
    rivals: np.ndarray,
    outline: np.ndarray,
) -> int:
    """Cut the cells of the sites from ``first`` on out of the rectangle ±``half``.

    Cell c is first cut by ``hints[hint_starts[c]:hint_starts[c + 1]]``, its likely neighbours.
    Its corners go anticlockwise into the like range of ``outline``, by ``starts``, and the site
    beyond the edge that leaves each into ``rivals``, with -1 for the rectangle.

    Returns:
        0; or 1 as soon as a ``needed`` cell is empty; or 2 if the outputs are too short.
    """
    room = 2 * len(sites) + 16
    corners, spare, over = np.empty((room, 3)), np.empty((room, 2)), np.empty(room)
    beyond, spare_beyond = np.empty(room, np.int64), np.empty(room, np.int64)
    seen, stack = np.full(len(sites), -1), np.empty(MAX_DEPTH, np.int64)
    starts[0] = 0
    for c in range(len(starts) - 1):
        i, count = first + c, 4
        x, y, height, seen[i] = sites[i, 0], sites[i, 1], heights[i], i
        for v in range(4):
            corners[v, 0] = half[0] if v == 1 or v == 2 else -half[0]
            corners[v, 1], beyond[v] = half[1] if v > 1 else -half[1], -1
        top, leaf = start_search(spans, i, stack), -1
        low, high = hint_starts[c], hint_starts[c + 1]
        while leaf and count:
            for place in range(low, high):
                j = hints[place] if leaf < 0 else place
                if j < 0 or seen[j] == i:
                    continue
                seen[j] = i
                dx, dy, level = sites[j, 0] - x, sites[j, 1] - y, (heights[j] - height) / 2
                most = 0.0
                for v in range(count):
                    over[v] = corners[v, 0] * dx + corners[v, 1] * dy - level
                    most = max(most, over[v])
                if most <= 0:
                    continue
                kept = 0
                for v in range(count):
                    w = v + 1 if v + 1 < count else 0
                    if over[v] <= 0:
                        spare[kept, 0], spare[kept, 1] = corners[v, 0], corners[v, 1]
                        spare_beyond[kept] = beyond[v]
                        kept += 1
                    if (over[v] <= 0) != (over[w] <= 0):
                        t = over[v] / (over[v] - over[w])
                        for a in range(2):
                            spare[kept, a] = corners[v, a] + t * (corners[w, a] - corners[v, a])
                        spare_beyond[kept] = j if over[v] <= 0 else beyond[v]
                        kept += 1
                count = kept
                for v in range(count):
                    corners[v, 0], corners[v, 1] = spare[v, 0], spare[v, 1]
                    beyond[v] = spare_beyond[v]
            for v in range(count):
                corners[v, 2] = height - 2 * (corners[v, 0] * x + corners[v, 1] * y)
            leaf, top = next_leaf(bounds, stack, top, corners, count, 2)
            low, high = spans[leaf, 0], spans[leaf, 1]
        if needed[i] and not count:
            return 1
        start = starts[c]
        if start + count > len(rivals):
            return 2
        for v in range(count):
            outline[start + v, 0], outline[start + v, 1] = corners[v, 0], corners[v, 1]
            rivals[start + v] = beyond[v]
        starts[c + 1] = start + count
    return 0


@compiled
def integrate_polygons(
    starts: np.ndarray,
    outline: np.ndarray,
    half: np.ndarray,
    density: np.ndarray,
    running: np.ndarray,
    haze: float,
    moments: np.ndarray,
    faces: np.ndarray,
) -> None:
    """Integrate over polygons by Green's theorem, walking each edge through its pixels.

    Args:
        starts: Each polygon's range of ``outline``.
        outline: Their corners.
        half: The rectangle's half sides.
        density: [rows, columns], with row 0 at the bottom.
        running: [k, rows, columns]: the integrals of 1, and for k = 3 of x and x², times the
            density, along each row up to a pixel's left side.
        haze: The share of a uniform density that is mixed in, for k = 1.
        moments: Gets each polygon's mass, and for k = 3 its integrals of x, y and x² + y².
        faces: Gets the integral of the density along each edge.
    """
    rows, columns = density.shape
    wide, tall = 2 * half[0] / columns, 2 * half[1] / rows
    for c in range(len(starts) - 1):
        mass = of_x = of_y = squares = 0.0
        for v in range(starts[c], starts[c + 1]):
            w = v + 1 if v + 1 < starts[c + 1] else starts[c]
            x, y = outline[v, 0], outline[v, 1]
            dx, dy = outline[w, 0] - x, outline[w, 1] - y
            column = min(max(int((x + half[0]) / wide), 0), columns - 1)
            row = min(max(int((y + half[1]) / tall), 0), rows - 1)
            t = along = 0.0
            while t < 1:
                left, across, up = column * wide - half[0], 2.0, 2.0
                if (dx > 0 and column < columns - 1) or (dx < 0 and column > 0):
                    across = (left + wide * (dx > 0) - x) / dx
                if (dy > 0 and row < rows - 1) or (dy < 0 and row > 0):
                    up = ((row + (dy > 0)) * tall - half[1] - y) / dy
                piece, rho = max(min(across, up, 1.0), t) - t, density[row, column]
                middle = x + (t + piece / 2) * dx
                before = running[0, row, column] + rho * (middle - left)
                mass += piece * dy * ((1 - haze) * before + haze * middle)
                along += piece * ((1 - haze) * rho + haze)
                for side in range(2 if len(running) > 1 else 0):  # two points are exact for cubics
                    at = t + piece * (0.5 + _GAUSS * (2 * side - 1))
                    px, py, step = x + at * dx, y + at * dy, piece * dy / 2
                    before = running[0, row, column] + rho * (px - left)
                    of_x += step * (running[1, row, column] + rho * (px * px - left * left) / 2)
                    of_y += step * before * py
                    cubes = px * px * px - left * left * left
                    squares += step * (running[2, row, column] + rho * cubes / 3 + before * py * py)
                t = max(min(across, up), t)
                if across < up:
                    column += 1 if dx > 0 else -1
                else:
                    row += 1 if dy > 0 else -1
            faces[v] = along * np.sqrt(dx * dx + dy * dy)
        moments[c, 0], moments[c, 1], moments[c, 2], moments[c, 3] = mass, of_x, of_y, squares
