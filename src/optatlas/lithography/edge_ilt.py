"""Refinement from the drawn layout, with no network."""

from collections.abc import Sequence
from dataclasses import replace

from optatlas.lithography.layout import Layout, batch_clips
from optatlas.lithography.optics import Kernels
from optatlas.lithography.refine import refine
from optatlas.lithography.settings import Correction
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.task import Mask, MaskTask
from optatlas.lithography.tokens import tokenise


def edge_ilt(task: MaskTask) -> Mask:
    """Edge pieces and assist features, moved by gradient descent.

    Args:
        task: The layout, the process and the settings.

    Returns:
        The mask, in the layout's coordinates.
    """
    return refine(task, tokenise(task.start, task.correction.piece))


def edges_only(task: MaskTask) -> Mask:
    """The same with no assist features."""
    return edge_ilt(replace(task, correction=task.correction.replace(assists=False)))


def correct_clips(
    clips: Sequence[Layout],
    kernels: Kernels,
    correction: Correction | None = None,
    device: str = "cpu",
) -> list[Mask]:
    """:func:`edge_ilt` on many clips at once, which is how a GPU is kept busy.

    Args:
        clips: Layouts of one window each.
        kernels: The process.
        correction: The effort and the mask rules.
        device: Where to compute, such as ``cpu`` or ``cuda``.

    Returns:
        One mask for each clip, in that clip's coordinates.
    """
    layout, moves = batch_clips(clips)
    mask = edge_ilt(MaskTask(layout, kernels, correction or Correction(), device=device))
    parts = zip(layout.crops(mask.main), layout.crops(mask.assists), strict=True)
    return [
        Mask(*(Shapes.from_corners(part).moved(origin) for part in pair))
        for pair, origin in zip(parts, layout.origins - moves, strict=True)
    ]
