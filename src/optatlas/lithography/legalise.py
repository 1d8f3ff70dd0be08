"""Small edits that bring shapes within the mask rules, as drawn or where two masks were joined."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from optatlas.lithography.manufacture import Faults, find_faults
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Corners, Shapes

Layers = tuple[Corners, Corners]
"""The main features and the assist features."""
Box = tuple[np.ndarray, np.ndarray]

_ROUNDS, _MAX_PLACES = 24, 5000  # a layer that is far too fine for the rules is given up on
# What these cost against an edit's area: a fault, each nm of its length, and joining two shapes.
_FAULT, _PER_NM, _JOIN = 5000, 100, 600


def legalise(
    layers: Layers, rules: MaskRules, *, within: Box | None = None, joins: bool = False
) -> Layers:
    """Mend each fault by the edit of least area that helps. One with no such edit stays.

    Args:
        layers: The shapes.
        rules: What they must keep.
        within: Nothing outside this box changes.
        joins: Whether main features may be joined, split or removed, as slivers at a seam must.
    """
    given_up: set[tuple[float, ...]] = set()
    tried = 0
    for _ in range(_ROUNDS):
        places = _faults(layers, rules)[1].places
        if within:
            places = places[((places > within[0]) & (places < within[1])).all(1)]
        places = places[np.array([tuple(p) not in given_up for p in places.tolist()], bool)]
        if not len(places) or tried > _MAX_PLACES:
            break
        places = _spread(places, 2 * _radius(rules) + rules.reach)
        layers = mend(layers, rules, places.astype(np.int64), within=within, joins=joins)
        given_up.update(map(tuple, places.tolist()))
        tried += len(places)
    return layers


def mend(
    layers: Layers,
    rules: MaskRules,
    places: np.ndarray,
    *,
    within: Box | None = None,
    joins: bool = False,
) -> Layers:
    """Mend the faults around places that lie far apart. Equal surroundings are worked out once."""
    if not len(places):
        return layers
    radius = _radius(rules)
    view = radius + rules.reach + 1
    crops = [layer.crops(places - view, places + view) for layer in layers]
    known: dict[tuple[bytes, ...], Layers] = {}
    changes: list[Layers] = [layers]
    for place, main, assists in zip(places, *crops, strict=True):
        old = main.moved(-place), assists.moved(-place)
        box = np.array([[-radius] * 2, [radius] * 2])
        if within:
            box = np.clip(box, within[0] - place, within[1] - place)
        key = (box.tobytes(), *(array.tobytes() for layer in old for array in layer))
        if key not in known:
            known[key] = _mended(old, rules, box, view, joins)
        new = known[key]
        changes.append((new[0].minus(old[0]).moved(place), new[1].minus(old[1]).moved(place)))
    main_parts, assist_parts = zip(*changes, strict=True)
    return Corners.total(main_parts), Corners.total(assist_parts)


def _radius(rules: MaskRules) -> int:
    return 100 + 2 * max(rules.width, rules.space, rules.corner) + int(rules.area**0.5)


def _spread(places: np.ndarray, apart: int) -> np.ndarray:
    tree, free = cKDTree(places), np.ones(len(places), bool)
    for number in range(len(places)):
        if free[number]:
            free[tree.query_ball_point(places[number], apart, p=np.inf)] = False
            free[number] = True
    return places[free]


def _faults(layers: Layers, rules: MaskRules) -> tuple[Shapes, Faults, int]:
    main, assists = map(Shapes.from_corners, layers)
    shapes = Shapes.join([main, assists])
    return shapes, find_faults(shapes, rules, len(main)), len(main)


def _mended(layers: Layers, rules: MaskRules, box: np.ndarray, view: int, joins: bool) -> Layers:
    """Greedy descent in one view. The faults that cropping makes lie beyond the edits' reach."""

    def judged(layers: Layers) -> tuple[float, Shapes, Faults, int]:
        shapes, faults, main_loops = _faults(layers, rules)
        cut = shapes.loop[(np.abs(shapes.points) == view).any(1)]
        real = (faults.kinds != "area") | ~np.isin(shapes.loop[faults.edges[:, 0]], cut)
        faults = Faults(*(column[real] for column in faults))
        ends = shapes.points[np.stack([faults.edges, shapes.after[faults.edges]])]
        shared = np.maximum(ends.max(0).min(1) - ends.min(0).max(1), 0).sum(1)
        shared *= faults.edges[:, 0] != faults.edges[:, 1]
        cost = _FAULT * (2 - faults.sizes / faults.limits).sum() + _PER_NM * shared.sum()
        return cost, shapes, faults, main_loops

    stuck: set[tuple[float, ...]] = set()
    cost, shapes, faults, loops = judged(layers)
    while True:
        inside = ((faults.places >= box[0]) & (faults.places <= box[1])).all(1)
        pending = [n for n in np.flatnonzero(inside) if tuple(faults.places[n]) not in stuck]
        if not pending:
            return layers
        fault = int(min(pending, key=lambda n: np.abs(faults.places[n]).max()))
        options = []
        for edge, low, high, clear in _edits(shapes, faults, fault, rules):
            low, high = np.clip([low, high], *box)
            own = int(shapes.loop[edge] >= loops)
            if (low >= high).any() or (clear and len(layers[1 - own].clipped(low, high).signs)):
                continue
            edited = layers[own].painted(low, high, clear=clear)
            trial = (layers[0], edited) if own else (edited, layers[1])
            verdict = judged(trial)
            rejoined = verdict[3] != loops
            if verdict[0] < cost - 1 and (joins or not rejoined):
                price = verdict[0] + abs(edited.area - layers[own].area) + _JOIN * rejoined
                options.append((price, trial, verdict))
        if options:
            _, layers, (cost, shapes, faults, loops) = min(options, key=lambda option: option[0])
        else:
            stuck.add(tuple(faults.places[fault]))


def _edits(
    shapes: Shapes, faults: Faults, fault: int, rules: MaskRules
) -> Iterator[tuple[int, np.ndarray, np.ndarray, bool]]:
    """Rectangles to paint clear or dark, each with an edge that says in which layer."""
    normals, lengths = shapes.normals, shapes.lengths
    kind, (a, b), limit = faults.kinds[fault], faults.edges[fault], int(faults.limits[fault])
    moves: list[tuple[int, int]] = []
    if kind == "area":
        own = np.flatnonzero(shapes.loop == shapes.loop[a])
        outwards = 1 if shapes.areas[shapes.loop[a]] > 0 else -1
        lacking = limit - int(faults.sizes[fault])
        moves += [(int(edge), outwards * max(-(-lacking // lengths[edge]), 1)) for edge in own]
        yield a, shapes.points[own].min(0), shapes.points[own].max(0), outwards < 0
    else:
        if kind == "jog":
            a, b = shapes.before[a], shapes.after[a]
        for edge, other in ((a, b), (b, a)):
            gap = int((shapes.points[other] - shapes.points[edge]) @ normals[edge])
            away = 1 if gap < 0 or (gap == 0 and kind == "width") else -1
            lacking = limit - abs(gap)
            moves += [(edge, by) for by in (gap, away * lacking, away * max(lacking, rules.jog))]
            # Or bring the edge, or one beside it, into line with the next, which removes a step.
            for near in (edge, shapes.before[edge], shapes.after[edge]):
                for beyond in (
                    shapes.before[shapes.before[near]],
                    shapes.after[shapes.after[near]],
                ):
                    by = int((shapes.points[beyond] - shapes.points[near]) @ normals[near])
                    moves += [(near, by)] * (abs(by) <= 2 * limit)
    for edge, by in dict.fromkeys(moves):
        ends = shapes.points[[edge, shapes.after[edge]]]
        swept = np.concatenate([ends, ends + by * normals[edge]])
        yield edge, swept.min(0), swept.max(0), by > 0
