"""Drawings of masks and prints."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Rectangle
from matplotlib.path import Path

from optatlas.lithography.layout import Layout
from optatlas.lithography.optics import Kernels
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.simulator import Simulator
from optatlas.lithography.tokens import Tokens
from optatlas.report.theme import INK, Gallery

CLEAR, BAND, PRINT, FAULT = "#cfe0ee", "#f2b84b", "#b2182b", "#7b2fbf"
_STRIDE, _SURROUND = 2, 260
_PIXELS, _FINEST = 700, 12  # across an overview, and the nm a pixel up to which it has outlines


def outline(shapes: Shapes, **style: Any) -> PathPatch:
    loops = [Path(np.vstack([loop, loop[:1]]), closed=True) for loop in shapes.loops()]
    return PathPatch(Path.make_compound_path(*loops), **style)


def frame(axes: Any, title: str, low: np.ndarray, high: np.ndarray) -> None:
    axes.set(
        title=title, xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xlabel="x (nm)"
    )
    axes.locator_params(nbins=4)
    axes.grid(False)


def square_view(shapes: Shapes, margin: int) -> tuple[np.ndarray, np.ndarray]:
    low, high = shapes.bounds
    half = (high - low).max() // 2 + margin
    return (low + high) // 2 - half, (low + high) // 2 + half


def masks(
    gallery: Gallery,
    shown: Mapping[str, tuple[Corners, list]],
    layout: Layout,
    origin: np.ndarray,
    kernels: Kernels,
    where: str,
) -> None:
    """Each method's mask and hotspots on a clip, whose window is at ``origin``."""
    simulator, columns = Simulator(kernels), min(len(shown), 3 if len(shown) < 10 else 4)
    view = np.clip(square_view(layout.target, _SURROUND), origin, origin + layout.window)
    caption = f"Each method's mask and how it prints, on {where}."
    with gallery.figure(
        "masks", caption, -(-len(shown) // columns), columns, size=(4, 4.2)
    ) as panels:
        for axes, (method, (mask, hotspots)) in zip(panels, shown.items(), strict=False):
            _close_up(axes, simulator, mask, layout, origin, hotspots)
            frame(axes, gallery.label(method), *view)
        for axes in panels[len(shown) :]:
            axes.remove()
        panels[0].set(ylabel="y (nm)")
        _legend(panels[0].figure, columns)


def masks_and_spot(
    gallery: Gallery,
    shown: Mapping[str, tuple[Corners, list]],
    layout: Layout,
    spot: np.ndarray,
    kernels: Kernels,
    where: str,
) -> None:
    """Each method's whole mask, and under it the prints around ``spot``."""
    simulator, columns = Simulator(kernels), len(shown)
    origin = spot - layout.window // 2 if layout.halo else layout.origins[0]
    half = layout.window // 10
    low, high = layout.target.bounds + np.array([[-_SURROUND], [_SURROUND]])
    caption = f"Each method's mask on all of {where}, and below it the first one's worst spot."
    with gallery.figure("masks", caption, 2, columns, size=(4.4, 4.2)) as panels:
        for number, (method, (mask, hotspots)) in enumerate(shown.items()):
            whole, near = panels[number], panels[columns + number]
            if layout.halo:
                _overview(whole, mask, layout, low, high)
            else:
                _close_up(whole, simulator, mask, layout, origin, hotspots)
            box = spot - half, 2 * half, 2 * half
            whole.add_artist(Rectangle(*box, fill=False, edgecolor=FAULT, linewidth=1.5, zorder=4))
            frame(whole, gallery.label(method), low, high)
            _close_up(near, simulator, mask, layout, origin, hotspots)
            frame(near, "in the box", spot - half, spot + half)
        for axes in panels[::columns]:
            axes.set(ylabel="y (nm)")
        _legend(panels[0].figure, columns)


def _overview(axes: Any, mask: Corners, layout: Layout, low: np.ndarray, high: np.ndarray) -> None:
    """Outlines where they can be told apart, and else the share of each pixel that is clear."""
    cell = int(-(-(high - low).max() // _PIXELS))
    if cell <= _FINEST:
        axes.add_artist(outline(Shapes.from_corners(mask), facecolor=CLEAR, linewidth=0))
        axes.add_artist(outline(layout.wanted, fill=False, edgecolor=INK, linewidth=0.5))
        return
    counts = (high - low) // cell + 1
    (left, bottom), (right, top) = low, low + cell * counts
    clear = mask.coverage(low, cell, *counts)
    axes.imshow(clear, "Blues", vmin=0, vmax=1.5, origin="lower", extent=(left, right, bottom, top))


def _close_up(
    axes: Any,
    simulator: Simulator,
    mask: Corners,
    layout: Layout,
    origin: np.ndarray,
    hotspots: list,
) -> None:
    """The mask, the target and the prints in the window at ``origin``."""
    x, y = origin[:, None] + np.arange(0, layout.window, _STRIDE) + 0.5
    near = mask.corners.clipped(origin, origin + layout.window)
    image = simulator.image(near.moved(-origin))
    _, most, least = simulator.prints(image, slice(None, None, _STRIDE))
    axes.add_artist(outline(Shapes.from_corners(near), facecolor=CLEAR, linewidth=0, zorder=0))
    axes.imshow(
        np.array([(255, 255, 255, 0), to_rgba_array(BAND)[0] * 255], "u1")[1 * (most != least)],
        origin="lower",
        extent=(x[0], x[-1], y[0], y[-1]),
        interpolation="nearest",
        zorder=1,
    )
    target = Shapes.from_corners(layout.wanted.corners.clipped(origin, origin + layout.window))
    axes.add_artist(outline(target, fill=False, edgecolor=INK, linewidth=0.7, zorder=2))
    light = simulator.pixels(image[0], slice(None, None, 4 * _STRIDE))
    axes.contour(x[::4], y[::4], light, [simulator.kernels.threshold], colors=PRINT, linewidths=0.9)
    faults = np.reshape([spot[2:4] for spot in hotspots if spot[1] == "nominal"], (-1, 2))
    seen = (np.abs(faults - origin - layout.window / 2) < layout.window / 2).all(1)
    axes.plot(*faults[seen].T, "x", color=FAULT, markersize=4)


def _legend(figure: Any, columns: int) -> None:
    keys = [
        Patch(color=CLEAR, label="mask"),
        Line2D([], [], color=INK, label="target"),
        Line2D([], [], color=PRINT, label="print"),
        Patch(color=BAND, label="process band"),
        Line2D([], [], color=FAULT, marker="x", linestyle="", label="EPE violation or defect"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=min(5, 2 * columns + 1))


def passes(gallery: Gallery, tokens: Tokens, path: np.ndarray) -> None:
    """The tokens after some denoising passes, coloured by their offsets."""
    caption = "The tokens of the first clip as denoising goes on, before the rule guard."
    shown = np.unique(np.geomspace(1, len(path), 4).round().astype(int))
    pieces, limit = tokens.outwards != 0, max(np.abs(path).max(), 1)
    with gallery.figure(
        "denoising", caption, 1, len(shown), size=(3.6, 3.4), sharey=True
    ) as panels:
        for axes, number, offsets in zip(panels, shown, path[shown - 1], strict=True):
            points = (tokens.lines + tokens.outwards * offsets)[tokens.vertex_lines]
            edges = np.stack([points, points[tokens.outline.after]], 1)[pieces]
            lines = LineCollection(
                list(edges),
                array=offsets[pieces],
                cmap="coolwarm",
                clim=(-limit, limit),
                linewidth=2,
            )
            axes.add_artist(outline(tokens.outline, facecolor="#3c4856", linewidth=0))
            axes.add_collection(lines)
            axes.set_facecolor("#98a2ad")
            frame(axes, f"pass {number}", *square_view(tokens.outline, 80))
        panels[0].set(ylabel="y (nm)")
        panels[0].figure.colorbar(lines, ax=panels, label="offset (nm)", shrink=0.8)


def hotspot_map(gallery: Gallery, layout: Layout, found: Mapping[str, dict]) -> None:
    """The print error of each core, before and after."""
    caption = "Print error in each core of the layout, with the nominal print's defects."
    worst = max(tile[2] for detail in found.values() for tile in detail["tiles"]) / 1e3
    with gallery.figure("hotspots", caption, 1, len(found), size=(5.2, 4.8)) as panels:
        for axes, (method, detail) in zip(panels, found.items(), strict=True):
            tiles = np.array(detail["tiles"])
            corners = tiles[:, None, :2] + layout.core * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
            cores = PolyCollection(
                corners / 1e3, array=tiles[:, 2] / 1e3, cmap="YlOrBr", clim=(0, worst), linewidth=0
            )
            axes.add_collection(cores)
            spots = [s[2:4] for s in detail["hotspots"] if s[1] == "nominal" and s[0] != "epe"]
            axes.plot(
                *np.reshape(spots, (-1, 2)).T / 1e3, ".", color=FAULT, markersize=2, rasterized=True
            )
            frame(
                axes,
                f"{gallery.label(method)}: {len(spots):,} defects",
                corners.min((0, 1)) / 1e3,
                corners.max((0, 1)) / 1e3,
            )
            axes.set(xlabel="x (µm)", ylabel="y (µm)")
        panels[0].figure.colorbar(cores, ax=panels, label="L2 of a core (1,000 nm²)", shrink=0.8)
