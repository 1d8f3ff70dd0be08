import klayout.db as db
import pytest

from optatlas.lithography.kernel_files import read_kernels
from optatlas.lithography.mask_files import write_mask
from optatlas.lithography.optics import compute_kernels
from optatlas.lithography.settings import Optics


@pytest.fixture(scope="session")
def kernels():
    return compute_kernels(Optics(source="quasar", opening=60, kernel_count=12))


@pytest.fixture(scope="session")
def contest(public_data):
    return public_data / "litho/iccad2013"


@pytest.fixture(scope="session")
def contest_kernels(contest):
    return read_kernels(contest / "kernels.npz")


@pytest.fixture(scope="session")
def region():
    """KLayout's view of some layers of a file, in nm and not merged."""

    def read(path, *layers):
        layout = db.Layout()
        layout.read(str(path))
        found = db.Region()
        for layer in layers:
            found.insert(layout.top_cell().begin_shapes_rec(layout.layer(layer, 0)))
        return found.transformed(db.ICplxTrans(layout.dbu * 1e3))

    return read


@pytest.fixture(scope="session")
def faults():
    """What KLayout holds against a region: slants, overlaps, widths and spaces."""

    def count(found, width=20, space=20):
        merged = found.merged()
        overlap = sum(polygon.area() for polygon in found.each()) - merged.area()
        checks = merged.non_rectilinear(), merged.width_check(width), merged.space_check(space)
        return overlap + sum(check.count() for check in checks)

    return count


@pytest.fixture
def breaches(tmp_path, region, faults):
    """How often KLayout finds that a mask breaks any of the rules."""

    def count(mask, rules):
        write_mask(tmp_path / "checked.gds", mask, mask.main)
        main, assists = (region(tmp_path / "checked.gds", layer) for layer in (1, 2))
        both = (main + assists).merged()
        checks = [
            both.edges().with_length(0, rules.jog, False),
            both.with_area(0, rules.area, False),
            both.holes().with_area(0, rules.area, False),
            main.separation_check(assists, rules.keep_out),
            both.space_check(rules.corner, max_projection=1),
            both.width_check(rules.corner, max_projection=1),
        ]
        return faults(main + assists, rules.width, rules.space) + sum(c.count() for c in checks)

    return count
