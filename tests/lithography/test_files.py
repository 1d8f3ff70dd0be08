import csv
import gzip
import re

import gdstk
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from optatlas.core.errors import InputError
from optatlas.lithography.kernel_files import read_kernels, read_source, save_kernels
from optatlas.lithography.layout import lay_out
from optatlas.lithography.layout_files import read_layout
from optatlas.lithography.mask_files import read_mask, write_mask
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.task import Mask

GLP = """BEGIN /* a note
over two lines */
EQUIV 1 1000 MICRON +X,+Y
CELL top PRIME
  RECT N M1 10 20 300 80
  PGON N M1 0 200 0 400 50 400 100 400 100 400 100 200
ENDMSG
"""


def save(path, *cells, unit=1e-9, precision=1e-9):
    library = gdstk.Library(unit=unit, precision=precision)
    library.add(*cells)
    library.write_oas(path) if path.suffix == ".oas" else library.write_gds(path)
    return path


def cell(name, *things):
    return gdstk.Cell(name).add(*things)


def square(layer=0):
    return gdstk.rectangle((0, 0), (100, 100), layer=layer)


def refusal(path, *arguments):
    with pytest.raises(InputError, match=re.escape(path.name)) as caught:
        read_layout(path, *arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_real_layouts_have_klayouts_counts_and_areas(public_data):
    folder = public_data / "litho/layouts"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        if row["file"].endswith(".gz") and row["layer"] == "67":
            continue  # the slowest, and like its other layers
        drawing = read_layout(
            folder / row["file"], f"{row['layer']}/{row['datatype']}", row["cell"]
        )
        areas = drawing.shapes.areas
        found = (areas > 0).sum(), (areas < 0).sum(), areas.sum(), drawing.unit
        assert found == tuple(
            float(row[k]) for k in ("merged_polygons", "holes", "area_nm2", "dbu_nm")
        )


@pytest.mark.parametrize("suffix", [".gds", ".oas"])
def test_hierarchy_paths_and_units_are_flattened_as_klayout_does(tmp_path, region, suffix):
    wire = gdstk.FlexPath([(0, 0), (0.5, 0), (0.5, 0.3)], 0.08, ends="extended", simple_path=True)
    leaf = cell("leaf", wire, gdstk.Label("name", (0, 0)))
    turned = gdstk.Reference(leaf, (0.1, 2), rotation=np.pi / 2, x_reflection=True, magnification=2)
    top = cell("top", turned, gdstk.Reference(leaf, columns=3, rows=2, spacing=(0.5, 0.3)))
    path = save(tmp_path / f"chip{suffix}", top, leaf, unit=1e-6, precision=1e-10)
    zipped = tmp_path / "CHIP.GZ"
    zipped.write_bytes(gzip.compress(path.read_bytes()))
    drawing, oracle = read_layout(zipped), region(path, 0).merged()
    assert (drawing.cell, drawing.layer, drawing.unit, drawing.snapped) == ("top", "0/0", 0.1, 0)
    assert drawing.shapes.areas.sum() == oracle.area()
    assert drawing.shapes.lengths.sum() == oracle.perimeter()
    assert (drawing.shapes.areas < 0).sum() == oracle.holes().count() > 0


def test_snapping_is_counted_and_keeps_widths(tmp_path):
    path = save(
        tmp_path / "a.gds", cell("a", gdstk.rectangle((0.5, 0), (65.5, 80))), precision=1e-10
    )
    drawing = read_layout(path)
    assert (drawing.snapped, drawing.shapes.areas.sum()) == (4, 65 * 80)


@pytest.mark.parametrize("layer", ["68/20", "68", "68:20", " 68 / 20 ", "68.20"])
def test_spellings_of_a_layer(tmp_path, layer):
    wanted = gdstk.rectangle((0, 0), (10, 10), layer=68, datatype=20)
    assert (
        read_layout(save(tmp_path / "a.gds", cell("a", square(), wanted)), layer).layer == "68/20"
    )


def test_bad_libraries_are_refused_with_the_fix(tmp_path):
    two = save(tmp_path / "two.gds", cell("nand", square(1), square(2)), cell("nor", square()))
    assert "2 top cells; set cell to one of nand, nor" in refusal(two)
    assert "did you mean 'nand'" in refusal(two, None, "nandd")
    assert "set layer to one of 1/0, 2/0" in refusal(two, None, "nand")
    assert "no shapes on layer 7/0; it has 1/0, 2/0" in refusal(two, "7", "nand")
    assert "which the file lacks" in refusal(
        save(tmp_path / "a.gds", cell("a", gdstk.Reference("b")))
    )
    cycle = cell("a", square(), gdstk.Reference("b")), cell("b", gdstk.Reference("a"))
    assert "cyclic reference" in refusal(save(tmp_path / "cycle.gds", *cycle))
    assert "is a folder" in refusal(tmp_path)


def test_limits_are_met_before_any_work(tmp_path):
    cells = [cell("0", square(1))]
    for level in "123":
        cells.append(cell(level, gdstk.Reference(cells[-1], columns=999, rows=999, spacing=(1, 1))))
    cells[-1].add(square(2))
    bomb = save(tmp_path / "bomb.gds", *cells)
    assert "over the limit" in refusal(bomb, "1/0")
    assert len(read_layout(bomb, "2/0").shapes) == 1
    with pytest.raises(InputError, match="100,000 windows"):
        lay_out(Shapes.from_boxes([(0, 0, 10**7, 10**7)]))


@pytest.mark.parametrize("suffix", [".gds", ".oas", ".glp"])
@settings(max_examples=15)
@given(share=st.floats(0, 0.98))
def test_a_cut_off_file_is_never_read(tmp_path, suffix, share):
    path = tmp_path / f"a{suffix}"
    data = GLP.encode() if suffix == ".glp" else save(path, cell("a", square())).read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    assert refusal(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_glp_as_people_save_it(tmp_path, encoding):
    (path := tmp_path / "clip.txt").write_bytes(GLP.replace("\n", "\r\n").lower().encode(encoding))
    assert read_layout(path).shapes.areas.tolist() == [24000, 20000]


def test_glp_units_and_faults(tmp_path):
    (path := tmp_path / "clip.glp").write_text(GLP.replace("1000", "500").replace("+Y", "-Y"))
    assert np.array_equal(read_layout(path).shapes.bounds, [(0, -800), (620, -40)])
    path.write_text(GLP.replace("300", "3OO"))
    assert "line 5: '3OO' is not a coordinate" in refusal(path)


def test_kernels_from_a_contest_folder_and_from_arrays(tmp_path, kernels):
    for name, stack in (("M1OPC", kernels.focus), ("M1OPC_def", kernels.defocus)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "scales.txt").write_text(f"{len(stack)}\n" + "4\n" * len(stack))
        for number, kernel in enumerate(stack):
            header = np.array([*kernel.shape, 2, 0, 0], ">i4").tobytes()
            body = (kernel.T / 2).astype(">c8").tobytes()
            (tmp_path / name / f"fh{number}.bin").write_bytes(header + body + bytes(4))
    save_kernels(tmp_path / "k.npz", kernels)
    for path in (tmp_path, tmp_path / "k.npz"):
        assert np.allclose(read_kernels(path).defocus, kernels.defocus, atol=1e-6)
    (tmp_path / "M1OPC/fh3.bin").write_bytes(header + body[:100])
    with pytest.raises(InputError, match=r"fh3\.bin: is missing, cut off"):
        read_kernels(tmp_path)
    np.savez(tmp_path / "k.npz", focus_kernels=np.ones((2, 4, 4)), focus_scales=np.ones(2))
    with pytest.raises(InputError, match="odd side"):
        read_kernels(tmp_path / "k.npz")


def test_masks_and_sources_from_pictures_and_polygons(tmp_path):
    layout = lay_out(Shapes.from_boxes([(0, 0, 400, 80), (0, 0, 80, 240)]))
    picture = layout.target.corners.raster(layout.origins[0], 2048)[::-4, ::4]
    Image.fromarray(picture).save(tmp_path / "mask.png")
    assert np.array_equal(
        read_mask(tmp_path / "mask.png", layout).main.points, layout.target.points
    )
    assert read_source(tmp_path / "mask.png").shape == (41, 41)
    Image.fromarray(picture[1:]).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match="512 by 511 pixels"):
        read_mask(tmp_path / "mask.png", layout)
    bar = Shapes.from_boxes([(0, -150, 300, -120)])
    write_mask(tmp_path / "mask.gds", Mask(layout.target, bar), layout.target, markers=[(5, 5)])
    assert np.array_equal(read_mask(tmp_path / "mask.gds", layout).assists.points, bar.points)
