import json

import h5py
import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from optatlas.firstorder.inverse.problems import even_scan
from optatlas.firstorder.inverse.radon import Geometry, shepp_logan
from optatlas.firstorder.inverse.scans import read_scan
from optatlas.firstorder.inverse.settings import ScanKeys
from optatlas.studies.reg_sgd.keys import InverseCase

HEAD = np.pad(shepp_logan(32), 4)


def project(angles, shift=0.0):
    return (Geometry(40, np.radians(angles), shift).matrix() @ HEAD.ravel()).reshape(-1, 40) / 8


DEGREES = np.arange(30) * 6.0
SINOGRAM = project(DEGREES, 1.5)


@pytest.mark.parametrize("size", [32, 33])
def test_the_matrix_and_back_projection_are_scikit_images(size):
    transform = pytest.importorskip("skimage.transform")
    scan, image = even_scan(size, 12), shepp_logan(size)
    theirs = transform.radon(image, np.degrees(scan.angles))
    assert np.allclose(scan.matrix() @ image.ravel(), theirs.T.ravel(), atol=1e-12)
    back = transform.iradon(theirs, np.degrees(scan.angles))
    assert np.allclose(scan.back_project(theirs.T), back, atol=1e-3)


@settings(max_examples=20)
@given(st.sampled_from([180, 360]), st.booleans(), st.booleans(), st.booleans(), st.floats(-3, 3))
def test_the_layout_angles_counts_and_axis_are_found(tmp_path, span, closed, turned, raw, shift):
    clean = project(angles := np.linspace(0, span, 24, endpoint=closed), shift)
    stored = 900 * np.exp(-clean) if raw else clean
    np.save(tmp_path / "a.npy", stored.T if turned else stored)
    scan = read_scan(tmp_path / "a.npy")
    assert np.allclose(scan.sinogram, clean)
    assert np.allclose(np.degrees(scan.geometry.angles), angles)
    assert scan.axis == pytest.approx(20 + shift, abs=0.02)


def exchange(path, angles=DEGREES, values=SINOGRAM):
    white = np.linspace(800, 1000, 40)
    with h5py.File(path, "w") as file:
        file["exchange/data"] = np.stack([0 * values, 50 + white * np.exp(-values), 0 * values], 1)
        file["exchange/data_white"] = np.tile(50 + white, (2, 3, 1))
        file["exchange/data_dark"], file["exchange/theta"] = np.full((3, 40), 50), angles


WRITERS = {
    "degrees.h5": exchange,
    "radians.H5": lambda p: exchange(p, np.radians(DEGREES)),
    "double.tif": lambda p: tifffile.imwrite(p, SINOGRAM.T),
    "stack.tiff": lambda p: tifffile.imwrite(p, np.tile(SINOGRAM[:, None], (1, 5, 1))),
    "a.csv": lambda p: np.savetxt(p, SINOGRAM, delimiter=";"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_scan(tmp_path, name):
    WRITERS[name](file := tmp_path / name)
    scan = read_scan(file)
    assert np.allclose(scan.sinogram, SINOGRAM)
    assert np.allclose(np.degrees(scan.geometry.angles), DEGREES)
    assert scan.warnings == []
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2 + 99])
    with pytest.raises(InputError, match=r"cut off|is empty"):
        read_scan(file)


def test_binning_keeps_the_axis_and_the_units(tmp_path):
    np.save(tmp_path / "a.npy", SINOGRAM)
    scan = read_scan(tmp_path / "a.npy", ScanKeys(binning=2))
    image = scan.geometry.back_project(scan.sinogram)
    assert 4 * image.sum() == pytest.approx(HEAD.sum() / 8, rel=0.03)
    assert scan.geometry.shift == pytest.approx(0.5, abs=0.01)


def test_what_is_no_scan_is_refused(tmp_path):
    for values, message in [
        (np.random.default_rng(0).random((30, 50)), "for a matrix set data"),
        (SINOGRAM * 1j, "real"),
        (np.where(SINOGRAM > 0.5, np.nan, SINOGRAM), "nan at index"),
        (SINOGRAM[0], "must be real numbers, as a sinogram"),
    ]:
        np.save(tmp_path / "a.npy", values)
        with pytest.raises(InputError, match=message):
            read_scan(tmp_path / "a.npy")
    exchange(file := tmp_path / "a.h5", DEGREES[1:])
    with pytest.raises(InputError, match="30 projections, but there are 29 angles"):
        read_scan(file)
    with pytest.raises(InputError, match="no row 3"):
        read_scan(file, ScanKeys(row=3))
    assert InverseCase(input=file, noise="5%").noise == 0.05
    with pytest.raises(ValueError, match="share of the data's norm"):
        InverseCase(input=file, noise=5)


def test_the_papers_method_reconstructs_a_raw_scan(optatlas, public_data, tmp_path):
    file = public_data / "transport/tooth.h5"
    keys = ["--set=method=reg_sgd", "--set=binning=6", "--set=steps=2000"]
    optatlas(tmp_path, "run", "reg_sgd", "--input", file, *keys)
    result = tmp_path / "results/cases/reg_sgd/tooth"
    metrics = pd.read_csv(result / "metrics.csv").set_index("metric")["value"]
    assert metrics["axis"] == pytest.approx(296.2, abs=0.1)
    assert metrics["relative_residual"] <= 0.03
    scan, image = read_scan(file, ScanKeys(binning=6)), np.load(result / "solution.npy")
    assert (
        np.corrcoef(image.ravel(), scan.geometry.back_project(scan.sinogram).ravel())[0, 1] > 0.99
    )
    assert np.allclose(tifffile.imread(result / "solution.tif"), image)
    assert json.loads((result / "schedule.json").read_text())["guarantees"]["converges"]
