"""A large layout corrected block by block in one process, as the workflow does in many jobs."""

from dataclasses import replace

from optatlas.lithography.blocks import Placed, assembled, block_layout, join_crosses, split_layout
from optatlas.lithography.edge_ilt import edge_ilt
from optatlas.lithography.legalise import Layers
from optatlas.lithography.seams import heal
from optatlas.lithography.settings import BLOCK
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.task import Mask, MaskMethod, MaskTask


def correct_in_blocks(task: MaskTask, method: MaskMethod = edge_ilt, side: int = BLOCK) -> Mask:
    """Correct each distinct block once, and heal the seams.

    Args:
        task: The layout, the process and the settings.
        method: What corrects a block.
        side: The side of a block in nm, at least 2,048. A layout that repeats gets smaller ones.

    Returns:
        The mask, in the layout's coordinates.
    """
    if not task.layout.halo or not (split := split_layout(task.layout, side)):
        return method(task)
    correction, kernels = task.settled, task.kernels
    blocks: dict[str, Layers] = {}
    for key in dict.fromkeys(block.key for block in split.blocks.values()):
        piece = split.pieces[key]
        layout = block_layout(piece, kernels.window, fast=bool(correction.fast))
        mask = method(replace(task, layout=layout, correction=correction))
        blocks[key] = (
            mask.main.corners.clipped(*piece.box),
            mask.assists.corners.clipped(*piece.box),
        )
    healed, grid, cells = {}, split.grid, list(split.crosses)
    for cross in dict.fromkeys(split.crosses.values()):
        piece, joined = split.pieces[cross.piece], assembled(cross.blocks, blocks)
        healed[str(cross)] = heal(piece, joined, grid.axes, kernels, correction, task.device)
    places = zip(split.crosses.values(), grid.corners(cells).tolist(), strict=True)
    layers = assembled((Placed(str(cross), *place) for cross, place in places), healed)
    return Mask(*map(Shapes.from_corners, join_crosses(grid, cells, layers, correction.rules)))
