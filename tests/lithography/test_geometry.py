import klayout.db as db
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, milp

from optatlas.lithography.defects import find_defects
from optatlas.lithography.generators import generate_clip, generate_field
from optatlas.lithography.guard import Guard
from optatlas.lithography.layout import Layout
from optatlas.lithography.manufacture import count_shots, rule_violations, smallest_pitch
from optatlas.lithography.mask_files import load_mask, write_layers
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.tokens import tokenise

ORIGIN = np.zeros(2, int)
pictures = st.lists(st.booleans(), min_size=36, max_size=36).map(lambda x: np.reshape(x, (6, 6)))
boxes = st.lists(st.tuples(*[st.integers(1, 60)] * 4), min_size=1, max_size=8).map(
    lambda rows: [(x, y, x + w, y + h) for x, y, w, h in rows]
)


def drawn(picture, cell=1):
    return Shapes.from_corners(Corners.of_pixels(np.array(picture, bool), cell=cell))


@given(boxes)
def test_union_raster_and_coverage_agree_with_painting(rows):
    painted = np.zeros((128, 128), bool)
    for left, bottom, right, top in rows:
        painted[bottom:top, left:right] = True
    shapes = Shapes.from_boxes(rows)
    assert shapes.areas.sum() == painted.sum()
    assert (shapes.corners.raster(ORIGIN, 128) == painted).all()
    shares = painted.reshape(16, 8, 16, 8).mean((1, 3))
    assert np.allclose(shapes.corners.coverage(ORIGIN, 8, 16, 16), shares)


@given(boxes)
def test_a_rule_is_broken_exactly_when_klayout_says_so(faults, rows):
    found = db.Region([db.Polygon(db.Box(*row)) for row in rows]).merged()
    ours = rule_violations(Shapes.from_boxes(rows), MaskRules(width=9, space=12))[0]
    assert bool(len(ours)) == bool(faults(found, 9, 12))


@given(pictures, st.sampled_from([".gds", ".oas"]))
@settings(max_examples=25)
def test_holes_islands_and_touching_corners_survive_a_file(tmp_path, region, picture, suffix):
    shapes, path = drawn(picture, 10), tmp_path / f"mask{suffix}"
    write_layers(path, {1: shapes}, unit=0.25)
    assert np.array_equal(load_mask(path).main.points, shapes.points)
    assert sum(polygon.area() for polygon in region(path, 1).each()) == 100 * picture.sum()


def test_a_long_outline_is_written_in_small_polygons(tmp_path, region):
    comb = np.ones((2, 5000), bool)
    comb[1, ::2] = False
    write_layers(tmp_path / "comb.gds", {1: drawn(comb)})
    found = region(tmp_path / "comb.gds", 1)
    assert max(polygon.num_points() for polygon in found.each()) <= 4000
    assert found.area() == comb.sum()


@pytest.mark.parametrize(
    ("picture", "shots"),
    [
        ([[1]], 1),
        ([[1, 1], [1, 0]], 2),
        ([[0, 1, 0], [1, 1, 1], [0, 1, 0]], 3),
        ([[1, 1, 1], [1, 0, 1], [1, 1, 1]], 4),
        ([[0]], 0),
    ],
)
def test_known_shot_counts(picture, shots):
    assert count_shots(drawn(picture, 100)) == shots


@given(pictures)
@settings(max_examples=30)
def test_shots_equal_an_exact_cover_by_integer_programming(picture):
    picture = picture | np.roll(picture, 7)
    picture[0, 0] = True
    spans, columns = [slice(a, b) for b in range(1, 7) for a in range(b)], []
    for box in ((rows, across) for rows in spans for across in spans):
        if picture[box].all():
            columns.append(np.zeros((6, 6)))
            columns[-1][box] = 1
    cover = LinearConstraint(np.reshape(columns, (-1, 36)).T, picture.ravel(), picture.ravel())
    fewest = milp(np.ones(len(columns)), constraints=cover, integrality=1).fun
    assert count_shots(drawn(picture, 50)) == round(fewest)


def test_pitch_is_a_line_and_its_space():
    lines = Shapes.from_boxes([(0, 0, 40, 500), (90, 0, 160, 500), (900, 0, 940, 500)])
    assert smallest_pitch(lines, 130) == 90
    assert smallest_pitch(lines, 80) == np.inf


@pytest.mark.parametrize("aligned", [False, True])
def test_tokens_at_rest_are_the_layout(aligned):
    shapes = generate_clip(1)
    tokens = tokenise(shapes, aligned=aligned)
    pieces = tokens.outline.lengths[tokens.outwards != 0]
    assert pieces.sum() == shapes.lengths.sum()
    assert 20 <= pieces.min() <= pieces.max() <= 90
    rest = tokens.shapes(np.zeros(len(tokens.lines)))
    assert np.array_equal(rest.points, Shapes.from_corners(shapes.corners).points)


def test_aligned_cuts_face_the_neighbours_corners():
    shapes = Shapes.from_boxes([(0, 0, 600, 80), (217, 160, 400, 240)])
    points = tokenise(shapes, aligned=True).outline.points
    assert {30, 217, 400, 570} <= set(points[points[:, 1] == 80, 0])


@pytest.mark.parametrize(("width", "space"), [(20, 20), (30, 12), (4, 4)])
def test_no_walk_gets_past_the_guard(tmp_path, region, faults, width, space):
    tokens, rng = tokenise(generate_field(900, width), 40), np.random.default_rng(0)
    guard = Guard(tokens, MaskRules(width=width, space=space), 60)
    for _ in range(5):
        guard.walk(torch.tensor(rng.uniform(-60, 60, len(tokens.lines)), dtype=torch.float32))
        mask = tokens.shapes(guard.offsets.numpy())
        write_layers(tmp_path / "mask.gds", {1: mask})
        assert faults(region(tmp_path / "mask.gds", 1), width, space) == 0
        assert len(mask) == len(tokens.outline)
    assert guard.offsets[tokens.outwards != 0].abs().mean() > 8


def test_edges_that_break_a_rule_as_drawn_stay_put():
    tokens = tokenise(Shapes.from_boxes([(0, 0, 100, 100), (110, 0, 210, 100)]), 100)
    guard = Guard(tokens, MaskRules(), 60)
    guard.walk(torch.full_like(guard.offsets, 30))
    assert set(tokens.shapes(guard.offsets.numpy()).points[:, 0]) == {-30, 100, 110, 240}


@pytest.mark.parametrize(
    ("origins", "halo", "grown"),
    [
        ([(0, 0)], 0, [(10, 10), (190, 190)]),
        ([(-100, -100)], 100, [(10, 10), (190, 190)]),
        ([(-100, -100), (100, -100)], 100, [(10, 10), (230, 190)]),
        ([(-100, -300), (-100, -100)], 100, [(10, -30), (190, 190)]),
    ],
)
def test_a_mask_never_grows_out_of_what_is_simulated(origins, halo, grown):
    square = Shapes.from_boxes([(30, 30, 170, 170)])
    tokens = tokenise(square, 200)
    guard = Guard(tokens, MaskRules(), 60)
    guard.confine(tokens, Layout(square, square, np.array(origins), 200 + 2 * halo, halo))
    guard.walk(torch.full_like(guard.offsets, 60))
    np.testing.assert_array_equal(tokens.shapes(guard.offsets.numpy()).bounds, grown)


def test_generated_layouts_are_clean_and_split_by_name():
    clips = [generate_clip(number, split) for number in range(3) for split in ("train", "test")]
    assert len({clip.points.tobytes() for clip in clips}) == 6
    assert not any(len(rule_violations(clip, MaskRules(width=60, space=52))[0]) for clip in clips)


def test_each_kind_of_defect_is_found_where_it_is():
    target = np.zeros((60, 60), bool)
    target[5:10, 5:50] = target[15:20, 5:50] = target[30:35, 5:50] = target[45:50, 5:10] = True
    printed = target.copy()
    printed[10:15, 20] = printed[55, 55] = True
    printed[30:35, 38:41] = printed[45:50, 5:10] = False
    found = {kind: pixel for kind, pixel, _ in find_defects(target, printed)}
    wanted = {"bridge": (20, 12), "extra": (55, 55), "break": (39, 30), "missing": (7, 47)}
    assert found.keys() == wanted.keys()
    assert all(np.abs(found[kind] - wanted[kind]).max() <= 1 for kind in wanted)
    assert not list(find_defects(target, target))
