"""What the plot step needs to draw a kernel and shapes, in a cloud's first two coordinates."""

from typing import Any

import numpy as np

from optatlas.extent.shapes import Ball, Ellipsoid, Shell
from optatlas.extent.widths import Cloud, even_directions, extremes, widths

SHOWN, AROUND = 4000, even_directions(360, 2)
LOOP = np.vstack([AROUND, AROUND[:1]])


def kernel_picture(cloud: Cloud, kernel: np.ndarray) -> dict[str, Any]:
    rim, few = cloud.points[cloud.rim, :2], cloud.kernel_points(kernel)[:, :2]
    whole = widths(rim, AROUND)
    return {
        "points": cloud.points[:: len(cloud.points) // SHOWN + 1, :2],
        "kernel": few,
        "hull": rim[extremes(rim, LOOP)],
        "kernel_hull": few[extremes(few, LOOP)],
        "errors": np.abs(whole - widths(few, AROUND)) / np.where(whole > 0, whole, 1),
    }


def outline(shape: Ball | Ellipsoid | Shell) -> np.ndarray:
    """The edge of its shadow; a row of NaN parts a shell's two circles."""
    center = shape.center[:2]
    if isinstance(shape, Ball):
        return center + shape.radius * LOOP
    if isinstance(shape, Shell):
        circles = [shape.inner_radius * LOOP, [[np.nan] * 2], shape.outer_radius * LOOP]
        return center + np.vstack(circles)
    turn, axes, _ = np.linalg.svd((shape.rotation * shape.axes)[:2])
    return center + (LOOP * axes) @ turn.T
