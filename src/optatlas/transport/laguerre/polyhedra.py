"""Cells in space: a box clipped by rival sites.

Three edges meet at every corner v, and leave it as the half-edges 3v, 3v + 1 and 3v + 2. Each has
a twin that runs the other way, and a face. A cut only rewires these, so the surface stays closed
however rounding sorts the corners that lie on the cutting plane, as many do for a grid of sites.
"""

import numpy as np

from optatlas.transport.laguerre.tree import MAX_DEPTH, compiled, inlined, next_leaf, start_search


@inlined
def _turn(edge: int) -> int:
    """The next half-edge that leaves the same corner. That of a twin continues its face."""
    return edge - 2 if edge % 3 == 2 else edge + 1


@inlined
def _box_axis(corner: int, k: int) -> int:
    """The axis of a box corner's k-th edge, and the reverse. Odd corners are mirror images."""
    return 2 - k if (corner ^ corner >> 1 ^ corner >> 2) & 1 else k


@compiled
def _cut(
    corners: np.ndarray,
    over: np.ndarray,
    twin: np.ndarray,
    face: np.ndarray,
    count: int,
    rival: int,
) -> int:
    """Take off the corners with ``over`` above 0, and return how many the cell then has."""
    total = count
    for v in range(count):
        for edge in range(3 * v, 3 * v + 3 if over[v] > 0 else 0):
            back = twin[edge]
            w = back // 3
            if over[w] <= 0:  # a new corner, on the way from w to v
                t = over[w] / (over[w] - over[v])
                for a in range(3):
                    corners[total, a] = corners[w, a] + t * (corners[v, a] - corners[w, a])
                new = 3 * total
                twin[new], twin[back], twin[new + 1], twin[edge] = back, new, edge, new
                face[new], face[new + 1], face[new + 2] = face[edge], face[back], rival
                total += 1
    for v in range(count, total):  # follow the old face to where it comes back
        edge = _turn(twin[3 * v + 1])
        while twin[edge] < 3 * count:
            edge = _turn(twin[edge])
        twin[3 * v + 1], twin[twin[edge] + 2] = twin[edge] + 2, 3 * v + 1
    for v in range(count - 1, -1, -1):
        if over[v] > 0:
            total -= 1
            for k in range(3 if total > v else 0):
                back = twin[3 * total + k]
                corners[v, k], face[3 * v + k] = corners[total, k], face[3 * total + k]
                twin[3 * v + k], twin[back] = back, 3 * v + k
    return total


@compiled
def clip_polyhedra(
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
    moments: np.ndarray,
    faces: np.ndarray,
) -> int:
    """As ``clip_polygons``, in a box. ``faces`` gets the area of the face towards each rival, and
    ``moments`` each cell's volume and its integrals of x, y, z and x² + y² + z²."""
    room = 5 * len(sites) + 256
    corners, over = np.empty((room, 4)), np.empty(room)
    twin, face = np.empty(3 * room, np.int64), np.empty(3 * room, np.int64)
    seen, stack = np.full(len(sites), -1), np.empty(MAX_DEPTH, np.int64)
    starts[0] = 0
    for c in range(len(starts) - 1):
        i, count = first + c, 8
        x, y, z, height, seen[i] = sites[i, 0], sites[i, 1], sites[i, 2], heights[i], i
        for v in range(8):
            for k in range(3):
                axis = _box_axis(v, k)
                w = v ^ 1 << axis
                corners[v, k] = half[k] if v >> k & 1 else -half[k]
                twin[3 * v + k], face[3 * v + k] = 3 * w + _box_axis(w, axis), -1
        top, leaf = start_search(spans, i, stack), -1
        low, high = hint_starts[c], hint_starts[c + 1]
        while leaf and count:
            for place in range(low, high):
                j = hints[place] if leaf < 0 else place
                if j < 0 or seen[j] == i:
                    continue
                seen[j] = i
                dx, dy, dz = sites[j, 0] - x, sites[j, 1] - y, sites[j, 2] - z
                level, outside = (heights[j] - height) / 2, 0
                for v in range(count):
                    over[v] = corners[v, 0] * dx + corners[v, 1] * dy + corners[v, 2] * dz - level
                    outside += over[v] > 0
                if count + 3 * min(outside, count - outside) > room:
                    raise OverflowError("a cell has more corners than its planes allow")
                if outside:
                    count = _cut(corners, over, twin, face, count, j)
            for v in range(count):
                dot = corners[v, 0] * x + corners[v, 1] * y + corners[v, 2] * z
                corners[v, 3] = height - 2 * dot
            leaf, top = next_leaf(bounds, stack, top, corners, count, 3)
            low, high = spans[leaf, 0], spans[leaf, 1]
        if needed[i] and not count:
            return 1
        if starts[c] + count + 2 > len(rivals):
            return 2
        starts[c + 1] = _measure(corners, twin, face, count, moments[c], rivals, faces, starts[c])
    return 0


@compiled
def _measure(
    corners: np.ndarray,
    twin: np.ndarray,
    face: np.ndarray,
    count: int,
    moments: np.ndarray,
    rivals: np.ndarray,
    faces: np.ndarray,
    place: int,
) -> int:
    """Sum tetrahedra from corner 0 to a fan of each face. It uses ``face`` up."""
    ox, oy, oz = corners[0, 0], corners[0, 1], corners[0, 2]
    volume = of_x = of_y = of_z = squares = 0.0
    for start in range(3 * count):
        if face[start] == -2:
            continue
        rivals[place], face[start], v = face[start], -2, start // 3
        ax, ay, az = corners[v, 0] - ox, corners[v, 1] - oy, corners[v, 2] - oz
        bx, by, bz, nx, ny, nz = ax, ay, az, 0.0, 0.0, 0.0
        edge = _turn(twin[start])
        while edge != start:
            face[edge], v = -2, edge // 3
            cx, cy, cz = corners[v, 0] - ox, corners[v, 1] - oy, corners[v, 2] - oz
            px = (by - ay) * (cz - az) - (bz - az) * (cy - ay)
            py = (bz - az) * (cx - ax) - (bx - ax) * (cz - az)
            pz = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
            part = (ax * px + ay * py + az * pz) / 6
            sx, sy, sz = ax + bx + cx, ay + by + cy, az + bz + cz
            norms = ax * ax + ay * ay + az * az + bx * bx + by * by + bz * bz
            norms += cx * cx + cy * cy + cz * cz + sx * sx + sy * sy + sz * sz
            volume, squares = volume + part, squares + part * norms / 20
            of_x, of_y, of_z = of_x + part * sx / 4, of_y + part * sy / 4, of_z + part * sz / 4
            bx, by, bz, nx, ny, nz = cx, cy, cz, nx + px, ny + py, nz + pz
            edge = _turn(twin[edge])
        faces[place] = np.sqrt(nx * nx + ny * ny + nz * nz) / 2
        place += 1
    squares += 2 * (ox * of_x + oy * of_y + oz * of_z) + volume * (ox * ox + oy * oy + oz * oz)
    moments[0], moments[4] = volume, squares
    moments[1], moments[2], moments[3] = of_x + volume * ox, of_y + volume * oy, of_z + volume * oz
    return place
