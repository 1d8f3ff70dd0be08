import klayout.db as db
import numpy as np
import pytest
import torch

from optatlas.lithography.edge_ilt import edge_ilt
from optatlas.lithography.generators import generate_field
from optatlas.lithography.guard import Guard
from optatlas.lithography.layout import lay_out
from optatlas.lithography.layout_files import read_layout
from optatlas.lithography.legalise import legalise
from optatlas.lithography.manufacture import find_faults
from optatlas.lithography.mask_files import write_mask
from optatlas.lithography.scoring import score_mask
from optatlas.lithography.settings import Correction, MaskRules
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.task import Mask, MaskTask
from optatlas.lithography.tokens import tokenise

STRICT = MaskRules(corner=30, area=3000, jog=10, keep_out=50)
HEADINGS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])


def save(path, things):
    layout = db.Layout()
    shapes = layout.create_cell("top").shapes(layout.layer(1, 0))
    for thing in things:
        shapes.insert(thing)
    layout.write(str(path))
    return path


def points(rows):
    return [db.Point(int(x), int(y)) for x, y in rows]


@pytest.mark.parametrize("suffix", [".gds", ".oas"])
@pytest.mark.parametrize(
    ("headings", "lengths", "slack"), [(4, [0, 1, 2, 20, 50, 300], 0), (8, [0, 200, 300], 2)]
)
def test_random_paths_read_as_klayout_reads_them(
    tmp_path, region, suffix, headings, lengths, slack
):
    rng, paths = np.random.default_rng(0), []
    for number in range(150):
        count, width = rng.integers(5), int(rng.choice([40, 41, 100])) & ~(suffix == ".oas")
        steps = HEADINGS[rng.integers(headings, size=count)] * rng.choice(lengths, (count, 1))
        ends = [(0, 0), (width // 2, width // 2), (10, 70)][rng.integers(3)]
        paths.append(db.Path(points(np.cumsum([(3000 * number, 0), *steps], 0)), width, *ends))
    drawing = read_layout(path := save(tmp_path / f"paths{suffix}", paths))
    shapes = drawing.slanted.exact if drawing.slanted else drawing.shapes
    write_mask(tmp_path / "read.gds", Mask(shapes), Shapes.join([]))
    assert (region(path, 1) ^ region(tmp_path / "read.gds", 1)).sized(-slack).is_empty()


def test_a_slanted_edge_gets_a_clean_staircase_and_a_true_score(tmp_path, kernels, breaches):
    bend = [(0, 0), (0, 120), (200, 120), (480, 400), (480, 700), (600, 700), (600, 350), (250, 0)]
    tip = [(0, 400), (0, 700), (300, 700)]
    polygons = [db.Polygon(points(loop)) for loop in (bend, tip)]
    drawing = read_layout(save(tmp_path / "bend.gds", polygons))
    layout = lay_out(drawing.shapes, slanted=drawing.slanted)
    assert len(drawing.slanted.edges) == 3
    assert layout.wanted.areas.sum() == pytest.approx(sum(p.area() for p in polygons), abs=3)
    sites, normals = layout.sites()
    diagonal = normals.all(1)
    assert set(np.round(np.abs(normals[diagonal]), 3).flat) == {0.707}
    assert np.abs((sites[diagonal] @ (-1, 1))[:, None] - (-80, -250, 400)).min(1).max() <= 1

    mask = edge_ilt(MaskTask(layout, kernels, Correction(steps=40, rules=STRICT)))
    assert breaches(mask, STRICT) == 0
    score = score_mask(mask.shapes, layout, kernels, contours=True)
    printed, true = (
        s.corners.raster(layout.origins[0], 2048) for s in (score.printed, layout.wanted)
    )
    assert score.l2 == (printed != true).sum() < 0.6 * score_mask(layout.target, layout, kernels).l2


@pytest.mark.parametrize(
    ("boxes", "kind"),
    [
        ([(0, 0, 100, 100), (118, 118, 200, 200)], "corner"),
        ([(0, 0, 50, 50)], "area"),
        ([(0, 0, 200, 100), (0, 0, 100, 104)], "jog"),
        ([(0, 0, 900, 100), (0, 110, 900, 200)], "space"),
        ([(0, 0, 900, 12)], "width"),
    ],
)
def test_each_fault_is_named_and_mended(breaches, boxes, kind):
    shapes = Shapes.from_boxes(boxes)
    assert set(find_faults(shapes, STRICT).kinds) == {kind}
    assert breaches(Mask(shapes), STRICT) > 0
    mended = Shapes.from_corners(legalise((shapes.corners, Corners.total([])), STRICT)[0])
    assert (breaches(Mask(mended), STRICT), len(mended)) == (0, len(shapes))


@pytest.mark.parametrize("rules", [STRICT, MaskRules(jog=20, area=9000, keep_out=90)])
def test_no_walk_breaks_any_rule(breaches, rules):
    main, bar = generate_field(800), Shapes.from_boxes([(-220, 0, -120, 700)])
    tokens, rng = tokenise(main).beside(bar), np.random.default_rng(0)
    guard, own = Guard(tokens, rules, 60), np.arange(len(main) + 1) < len(main)
    for middle in (30, -30, 0):
        guard.walk(torch.tensor(rng.normal(middle, 30, len(tokens.lines)), dtype=torch.float32))
        mask = Mask(*(tokens.shapes(guard.legal.numpy(), loops) for loops in (own, ~own)))
        assert breaches(mask, rules) == 0
        assert guard.legal[tokens.outwards != 0].abs().mean() > 5


def test_the_tolerance_decides_what_is_a_violation(kernels):
    layout = lay_out(generate_field(700))
    tight, loose = (score_mask(layout.target, layout, kernels, tolerance=t) for t in (5, 25))
    assert tight.epe > loose.epe
    assert tight.epe == pytest.approx((np.abs(tight.distances) > 5).sum(), rel=0.1)
    with pytest.raises(ValueError, match="jog 30 must be at most"):
        MaskRules(jog=30)
