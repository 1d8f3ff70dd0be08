"""Generated layouts: wires, T shapes, via arrays and line-end gaps."""

import numpy as np

from optatlas.core.seeds import derive_seed
from optatlas.lithography.manufacture import rule_violations
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Shapes

_GRID, _TRIES = 4, 200
_SPACES = (52, 60, 70, 90, 120)
_MIN_WIDTH, _MIN_EDGE, _MIN_AREA = 60, 20, 10_000


def generate_clip(number: int, split: str = "test", seed: int = 0, window: int = 2048) -> Shapes:
    """3 to 12 motifs in about 1 µm. Different ``split`` names share no random stream."""
    rng = np.random.default_rng(derive_seed(seed, split, number))
    field = min(int(rng.integers(650, 1051)), window * 5 // 8)
    return _scatter(rng, field, int(rng.choice(_SPACES)), int(rng.integers(3, 13)), _TRIES)


def generate_field(side: int, seed: int = 0, space: int = 70) -> Shapes:
    """A square ``side`` nm wide, filled with motifs at least ``space`` nm apart."""
    tries = _TRIES * max(1, side**2 // 10**6)
    return _scatter(np.random.default_rng(derive_seed(seed, "field")), side, space, tries, tries)


def _scatter(rng: np.random.Generator, field: int, space: int, goal: int, tries: int) -> Shapes:
    placed: list[Shapes] = []
    taken = np.zeros((0, 4), np.int64)
    for _ in range(tries):
        boxes = _motif(rng, space)
        boxes -= np.tile(boxes[:, :2].min(0), 2)
        room = field - boxes[:, 2:].max(0)
        if room.min() < 0:
            continue
        boxes += np.tile(rng.integers(room // _GRID + 1) * _GRID, 2)
        gaps = np.maximum(boxes[:, None, :2] - taken[:, 2:], taken[:, :2] - boxes[:, None, 2:])
        if ((np.maximum(gaps, 0) ** 2).sum(2) < space**2).any():
            continue
        if _well_drawn(motif := Shapes.from_boxes(boxes), space):
            placed.append(motif)
            taken = np.concatenate([taken, boxes])
            if len(placed) == goal:
                break
    return Shapes.join(placed)


def _well_drawn(motif: Shapes, space: int) -> bool:
    if motif.areas.min() < _MIN_AREA or motif.lengths.min() < _MIN_EDGE:
        return False
    rules = MaskRules.model_construct(width=_MIN_WIDTH, space=space)
    return not len(rule_violations(motif, rules)[0])


def _motif(rng: np.random.Generator, space: int) -> np.ndarray:
    """(boxes, 4) left, bottom, right and top."""

    def draw(low: int, high: int) -> int:
        return int(rng.integers(-(-low // _GRID), high // _GRID + 1)) * _GRID

    kind, width = rng.random(), draw(60, 100)
    if kind < 0.04:  # an array of vias
        side = draw(100, 120)
        places = np.argwhere(np.ones(rng.integers(1, 4, 2))) * (side + draw(space, space + 80))
        boxes = np.hstack([places, places + side]).tolist()
    elif kind < 0.12:  # two line ends that face each other
        boxes = [
            [-draw(168, 400), 0, 0, width],
            [gap := draw(space, space + 40), 0, gap + draw(168, 400), width],
        ]
    elif kind < 0.2:  # a T
        boxes = [
            [-draw(40, 300), 0, width + draw(40, 300), width],
            [0, 0, width, width + draw(60, 400)],
        ]
    else:
        boxes, at = [], np.zeros(2, np.int64)
        for leg in range(rng.integers(1, 5)):
            to = at.copy()
            to[leg % 2] += draw(60, 640) * (1 if rng.random() < 0.5 else -1)
            boxes.append([*np.minimum(at, to), *(np.maximum(at, to) + width)])
            at = to
    return np.array(boxes)[:, [1, 0, 3, 2] if rng.random() < 0.5 else [0, 1, 2, 3]]
