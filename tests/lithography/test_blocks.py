import json
import re

import numpy as np
import pandas as pd
import pytest

from optatlas.lithography.blocks import split_layout
from optatlas.lithography.chips import correct_in_blocks
from optatlas.lithography.edge_ilt import edge_ilt
from optatlas.lithography.generators import generate_field
from optatlas.lithography.layout import lay_out
from optatlas.lithography.mask_files import write_layers
from optatlas.lithography.scoring import score_mask
from optatlas.lithography.settings import BLOCK, Correction, MaskRules
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.task import MaskTask
from tests.cases import run_case


def test_an_array_has_nine_distinct_blocks_however_large():
    cell = generate_field(1000)
    for count in (12, 20):
        places = np.argwhere(np.ones((count, count))) * (1130, 1210) + (77, -5000)
        split = split_layout(lay_out(Shapes.join([cell.moved(by) for by in places])), BLOCK)
        assert len({block.key for block in split.blocks.values()}) == 9 < len(split.blocks)
        assert len(set(split.crosses.values())) == 9


def test_seams_are_clean_and_print_as_well_as_an_unsplit_mask(kernels, breaches):
    layout = lay_out(generate_field(2300).moved((-1150, -1150)))
    rules = MaskRules(jog=6, area=1200, keep_out=40)
    task = MaskTask(layout, kernels, Correction(steps=30, fast=True, rules=rules))
    assert len(split_layout(layout, 2048).blocks) == 4
    split, whole = correct_in_blocks(task, side=2048), edge_ilt(task)
    assert (breaches(split, rules), len(split.main)) == (0, len(layout.target))

    def on_seams(shapes):
        strips = np.array([[(-250, -2000), (250, 2000)], [(-2000, -250), (2000, 250)]])
        return sum(score_mask(shapes, layout, kernels, defects=False, within=s).l2 for s in strips)

    assert on_seams(split.shapes) < 1.03 * on_seams(whole.shapes) < 0.4 * on_seams(layout.target)


def test_blocks_are_jobs_and_an_edit_runs_only_those_that_see_it(
    optatlas, tmp_path, region, faults
):
    def draw(end):
        wires = [(0, 0, 7300, 90), (1900, 200, 2300, 290), (7000, 200, end, 300)]
        write_layers(tmp_path / "chip.gds", {1: Shapes.from_boxes(wires)})

    keys = {"input": "chip.gds", "method": "edge_ilt", "block": 3000}
    keys |= {"correction": {"steps": 5, "fast": True}, "optics": {"source": "quasar"}}
    draw(7300)
    result = run_case(tmp_path, "lithography", plot=True, **keys)
    assert faults(region(result / "mask.gds", 1, 2)) == 0
    target, printed = (region(result / "mask.gds", layer) for layer in (3, 4))
    assert (target ^ region(tmp_path / "chip.gds", 1)).is_empty()
    tiles = pd.read_csv(result / "tiles.csv")
    l2 = {"edge_ilt": tiles["l2"].sum(), "uncorrected": tiles["l2_before"].sum()}
    assert l2["edge_ilt"] == pytest.approx((target ^ printed).area())
    assert l2["edge_ilt"] < l2["uncorrected"]
    assert len(list(tmp_path.glob("work/lithography/case-a/block/*"))) == 3

    draw(7250)
    config = {"cases": {"lithography": {"a": keys}}, "device": "cpu"}
    (tmp_path / "own.yaml").write_text(json.dumps(config))
    pending = optatlas(tmp_path, "run", "--config", "own.yaml", "--", "--dry-run")
    assert [len(re.findall(f"rule lithography_{s}:", pending)) for s in ("block", "seam")] == [1, 1]
