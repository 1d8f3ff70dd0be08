"""All the extent measures of a cloud, as ``extent.json`` holds them; and kernels as files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import atomic, write_json, write_text
from optatlas.extent import exact
from optatlas.extent.cloud_files import read_clouds
from optatlas.extent.frames import lifted
from optatlas.extent.kernels import KernelMethod, Task, find_kernel, greedy, grid
from optatlas.extent.shapes import Shape, Shell
from optatlas.extent.widths import Cloud, unit, widths
from optatlas.formats.tables import write_table

LIFTED_KERNEL = 64


def _entry(shape: Shape, points: np.ndarray, method: str, best: Shape | None) -> dict[str, Any]:
    outside = float(shape.outside(points).mean())
    gap = exact.gap(shape, best) if best else None
    return asdict(shape) | {"method": method, "outside": outside, "gap": gap}


def measure(
    cloud: Cloud,
    kernels: Mapping[str, np.ndarray],
    directions: Sequence[Sequence[float]] | None = None,
) -> dict[str, Any]:
    """The exact shapes, and widths along ``directions``, by default the coordinate axes.

    The solvers start from the first of ``kernels``. Under ``raw``, each kernel's own shapes show
    what it would have given unchecked.
    """
    points, dimension = cloud.points, cloud.points.shape[1]
    along = checked_directions(directions, dimension)
    first = next(iter(kernels.values()), None)
    start = first if first is not None and first.ndim == 1 else None
    shapes = {kind: exact.SOLVERS[kind](points, start) for kind in ("ball", "ellipsoid")}
    # A kernel of the points themselves would lose the inner radius.
    liftable = 0 < cloud.frame.rank < 5
    start = find_kernel(grid, Task(Cloud(lifted(points)), LIFTED_KERNEL)) if liftable else None
    shell = exact.least_shell(points, start)
    thinnest = exact.thinnest_shell(points, shell)

    found: dict[str, Any] = {"points": len(points), "rank": cloud.frame.rank}
    found |= {kind: _entry(shape, points, "exact", shape) for kind, shape in shapes.items()}
    found["shell"] = _entry(shell, points, "exact, least R² - r²", shell) | {"width": shell.size}
    found["thinnest_shell"] = _entry(thinnest, points, "local search, an upper bound", None) | {
        "kind": "shell" if isinstance(thinnest, Shell) else "slab",
        "width": thinnest.size,
    }
    pairs = zip(along, widths(points, along), strict=True)
    found["widths"] = [{"direction": direction, "width": width} for direction, width in pairs]
    found["raw"] = {
        name: {
            kind: _entry(exact.SOLVERS[kind](cloud.kernel_points(kernel)), points, name, shape)
            for kind, shape in shapes.items()
        }
        for name, kernel in kernels.items()
    }
    return found


def checked_directions(directions: Sequence[Sequence[float]] | None, dimension: int) -> np.ndarray:
    """Unit vectors [m, d]."""
    for number, direction in enumerate(directions or (), 1):
        if len(direction) != dimension or not any(direction):
            raise InputError(f"directions: number {number} needs {dimension} entries, not all 0")
    return unit(np.array(directions, float)) if directions else np.eye(dimension)


def write_extents(path: Path, columns: Sequence[str], found: Mapping[str, dict[str, Any]]) -> None:
    """One cloud's measures at the top level, or those of many under ``clouds``."""
    write_json(path, {"columns": columns} | found.get("", {"clouds": found}))


def write_kernels(path: Path, columns: Sequence[str], kernels: Mapping[str, np.ndarray]) -> None:
    """Kernel points as CSV, with a first column ``cloud`` for many; one cloud's as PLY or NPY."""
    kind, points = path.suffix.lower(), kernels.get("")
    if kind not in (".ply", ".npy"):
        many = points is None
        rows = ([name] * many + row for name, part in kernels.items() for row in part.tolist())
        write_table(path, ["cloud"] * many + list(columns), rows)
    elif points is None or (kind == ".ply" and len(columns) > 3):
        raise InputError(f"{path}: cannot hold these kernels; write a .csv file")
    elif kind == ".npy":
        with atomic(path) as partial, partial.open("wb") as stream:
            np.save(stream, points)
    else:  # trimesh would round the coordinates to float32
        header = ["ply", "format ascii 1.0", f"element vertex {len(points)}"]
        header += [*(f"property double {axis}" for axis in "xyz"), "end_header"]
        padded = np.pad(points, ((0, 0), (0, 3 - len(columns)))).tolist()
        write_text(path, "\n".join([*header, *(" ".join(map(repr, p)) for p in padded), ""]))


def apply_case(case: Path, file: Path, out: Path, settings: Any) -> str:
    """``optatlas apply``: a new file's kernel by the case's network, or as JSON its measures."""
    read = read_clouds(file, settings.columns, settings.cloud_id, settings.key)
    method: KernelMethod = greedy
    name, network, size = "greedy", None, settings.kernel_size
    if (case / "model.json").exists() and not size:
        from optatlas.extent.network import KernelNetwork, best_points

        name, method, network = "network", best_points, KernelNetwork.load(case)
        size = network.spec.size
    elif not size:
        raise InputError(f"{case}: holds no network; set kernel_size to get a greedy kernel")
    kernels, found, worst = {}, {}, 0.0
    for label, points in read.points.items():
        cloud = Cloud(points)
        rows = find_kernel(method, Task(cloud, size, network=network))
        kernels[label], worst = points[rows], max(worst, cloud.width_error(rows))
        if out.suffix.lower() == ".json":
            found[label] = measure(cloud, {name: rows}, settings.directions)
    if found:
        write_extents(out, read.columns, found)
    else:
        write_kernels(out, read.columns, kernels)
    return f"The {name} kernel keeps widths to {worst:.2%}: {out}"
