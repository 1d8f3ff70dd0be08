"""Gradient descent on the edges of a mask, under the mask rules."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from optatlas.core.checkpoints import Loop
from optatlas.lithography.assists import HASTY_STEPS, place_assists
from optatlas.lithography.descent import Adam
from optatlas.lithography.graphs import Replayed
from optatlas.lithography.guard import Guard
from optatlas.lithography.imaging import Imager, imager_for
from optatlas.lithography.layout import inner_halo, windows_on
from optatlas.lithography.objective import MAX_OFFSET, REFRESH, PrintCost, Renderer, Weights
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.task import Mask, MaskTask
from optatlas.lithography.tokens import Tokens

_POLISH_REACH = 30
_FEW_STEPS = 40  # up to here, assist features are placed in haste
_SPECK = 2  # an assist feature that shrank to this many smallest squares is not worth its shot
_LEAST_AREA = 1.05  # nor is one that only the rule for area keeps from vanishing


@dataclass(frozen=True)
class Stage:
    """A run of steps. Each pair is the first and last value of a linear schedule."""

    label: str
    share: float
    """Its share of all the steps."""
    cell: int
    """The grid on which the prints are compared, in nm."""
    stride: tuple[float, float]
    """Adam's step, in nm."""
    steepness: tuple[float, float]
    band: tuple[float, float] = (1, 1)
    """The share of the band's weight. At full weight from the start, printing nothing wins."""
    decays: tuple[float, float] = (0.8, 0.95)
    """Those of Adam's two averages."""


SHAPING = Stage("shaping", 0.4, 16, stride=(3, 1), steepness=(30, 60), band=(0, 1))
WARM_SHAPING = Stage("shaping", 0.4, 16, stride=(2, 1), steepness=(50, 60), band=(0.5, 1))
POLISHING = (
    Stage("refining", 0.35, 16, stride=(2, 0.5), steepness=(60, 70)),
    Stage("polishing", 0.25, 4, stride=(0.6, 0.05), steepness=(300, 300)),
)
GENTLE = (
    Stage("shaping", 0.4, 8, stride=(0.5, 0.25), steepness=(130, 130)),
    Stage("refining", 0.35, 8, stride=(0.5, 0.15), steepness=(130, 160)),
    Stage("polishing", 0.25, 4, stride=(0.4, 0.05), steepness=(300, 300)),
)
"""For a start that is nearly finished, where few steps could not repair what long strides undo."""
_GENTLE_STEPS = 80
FAST_SHAPING = Stage("shaping", 0.6, 16, (4, 1.5), (45, 70), band=(0, 1), decays=(0.7, 0.9))
FAST_WARM_SHAPING = replace(FAST_SHAPING, stride=(3, 1.5), steepness=(55, 70), band=(0.3, 1))
FAST_POLISHING = (Stage("polishing", 0.4, 8, (1.5, 0.1), (100, 180), decays=(0.7, 0.9)),)


def default_steps(task: MaskTask) -> int:
    """Many steps for a clip, and fewer where each costs more."""
    return task.settled.steps or 1


def _sketches(task: MaskTask) -> bool:
    """A CUDA graph cannot skip work at some of its steps, so only a CPU sketches."""
    return bool(task.correction.fast) and task.device == "cpu"


def prepared(task: MaskTask) -> MaskTask:
    """With its effort settled, and the wider cores of a fast correction."""
    correction, layout = task.settled, task.layout
    if correction.fast and layout.halo > (halo := inner_halo(layout.window, fast=True)):
        origins = windows_on([task.start], layout.origins.min(0) + layout.halo, layout.window, halo)
        layout = replace(layout, origins=origins, halo=halo)
    if (correction, layout) == (task.correction, task.layout):
        return task
    ready = replace(task, layout=layout, correction=correction)
    vars(ready)["start"] = task.start  # the target is the same, and mending it takes time
    return ready


def with_assists(task: MaskTask, tokens: Tokens, steps: int) -> Tokens:
    """Add the task's assist features, placed with the care that so many steps deserve."""
    if not task.correction.assists:
        return tokens.beside(Shapes.join([]))
    effort = HASTY_STEPS if steps <= _FEW_STEPS else min(max(steps // 3, 20), 100)
    around, imager = replace(task.layout, target=task.start), imager_for(task.kernels, task.device)
    return tokens.beside(place_assists(around, imager, task.correction, effort, _sketches(task)))


def refine(task: MaskTask, tokens: Tokens, start: Tensor | None = None) -> Mask:
    """Add assist features unless the tokens have them, shape the pieces, then polish every edge.

    After the first stage, short jogs are flattened and the mask's own edges become the tokens.
    Jogs can then slide, and no later step adds a shot.
    """
    task, imager, steps = prepared(task), imager_for(task.kernels, task.device), default_steps(task)
    correction = task.correction
    cold, warm = (FAST_SHAPING, FAST_WARM_SHAPING) if correction.fast else (SHAPING, WARM_SHAPING)
    first, *later = (
        cold if start is None else warm,
        *(FAST_POLISHING if correction.fast else POLISHING),
    )
    if tokens.main_loops is None:
        tokens = with_assists(task, tokens, steps)
    elif start is not None and steps <= _GENTLE_STEPS and not correction.fast:
        first, *later = GENTLE
    guard = Guard(tokens, correction.rules, MAX_OFFSET, task.device)
    guard.confine(tokens, task.layout)
    if start is not None:
        guard.walk(torch.cat([start, start.new_zeros(len(guard.offsets) - len(start))]))
    descend(task, imager, tokens, guard, first, steps)
    mask = split_mask(tokens, guard.legal, tokens.main_loops)
    speck = max(_SPECK * correction.rules.width**2, _LEAST_AREA * correction.rules.area)
    for stage in later:
        useful = mask.assists.areas > speck
        mask = _flatten_jogs(task, Mask(mask.main, mask.assists.select(useful)))
        tokens = Tokens(mask.main).beside(mask.assists)
        guard = Guard(tokens, correction.rules, _POLISH_REACH, task.device)
        guard.confine(tokens, task.layout)
        descend(task, imager, tokens, guard, stage, steps)
        mask = split_mask(tokens, guard.legal, len(mask.main))
    return mask


def split_mask(tokens: Tokens, offsets: Tensor, main_loops: int | None) -> Mask:
    """The mask at these offsets, where the loops after ``main_loops`` are assist features."""
    main, values = np.zeros(len(tokens.outline), bool), offsets.cpu().numpy()
    main[:main_loops] = True
    return Mask(tokens.shapes(values, main), tokens.shapes(values, ~main))


def descend(
    task: MaskTask,
    imager: Imager,
    tokens: Tokens,
    guard: Guard,
    stage: Stage,
    steps: int,
) -> None:
    """Move the guard's offsets through the stage's share of ``steps``."""
    steps, correction = max(1, round(stage.share * steps)), task.correction
    cost = PrintCost(task.layout, imager, stage.cell, correction.epe_tolerance, _sketches(task))
    renderer = Renderer(tokens, task.layout, imager)
    ends = np.array([stage.stride, stage.steepness, stage.band]).T * (1, 1, correction.band_weight)
    schedule = imager.tensor(np.linspace(ends[0], ends[1], steps))
    now, wanted, adam = (
        schedule[0].clone(),
        guard.offsets.clone(),
        Adam(guard.offsets, stage.decays),
    )

    def propose() -> None:
        weights = Weights(now[1], now[2], correction.epe_weight)
        gradient = renderer.gradient(guard.offsets, cost, weights)
        wanted.copy_(guard.offsets - now[0] * adam.direction(gradient, 1e-3))

    replay = Replayed(propose, task.device)
    for step in Loop(steps, stage.label, offsets=guard.offsets, faint=cost.faint, **adam.state):
        cost.refresh = step % REFRESH == 0
        now.copy_(schedule[step])
        replay()
        guard.move(wanted)


def _flatten_jogs(task: MaskTask, mask: Mask) -> Mask:
    """Bring the two edges beside each short jog into line, keeping the area."""
    for _ in range(2):  # an edge between two short jogs can serve only one at a time
        tokens = Tokens(mask.main).beside(mask.assists)
        outline, lines = tokens.outline, tokens.lines
        lengths, turns = outline.lengths, outline.turns
        short = np.flatnonzero(
            (lengths < task.correction.min_jog) & (turns != turns[outline.after])
        )
        wanted, taken = lines.copy(), np.zeros(len(lines), bool)
        for jog in short[np.argsort(lengths[short], kind="stable")]:
            sides = [outline.before[jog], outline.after[jog]]
            if not taken[[jog, *sides]].any():
                taken[[jog, *sides]] = True
                wanted[sides] = round(lines[sides] @ lengths[sides] / lengths[sides].sum())
        guard = Guard(tokens, task.correction.rules, task.correction.min_jog)
        guard.walk(torch.as_tensor((wanted - lines) * tokens.outwards, dtype=torch.float32))
        mask = split_mask(tokens, guard.legal, len(mask.main))
    return mask
