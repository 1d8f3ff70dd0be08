import json

import h5py
import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from optatlas.core.errors import InputError
from optatlas.firstorder.inverse.problems import even_scan
from optatlas.firstorder.inverse.radon import Geometry, shepp_logan, shepp_logan_sinogram
from optatlas.firstorder.inverse.scans import read_scan
from optatlas.firstorder.inverse.settings import ScanKeys
from optatlas.formats.account import accounting
from optatlas.studies.reg_sgd.keys import InverseCase
from optatlas.studies.reg_sgd.reading import inspect, is_system
from tests.cases import run_case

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


def nexus(path):
    """NXtomo: fields and projections in one stack, told apart by their keys."""
    frames = [[10] * 40, [1010] * 40, *(10 + 1000 * np.exp(-SINOGRAM)), [7] * 40]
    with h5py.File(path, "w") as file:
        detector = file.create_group("entry/instrument/detector")
        detector["data"], detector["image_key"] = np.array(frames)[:, None], [2, 1, *[0] * 30, 3]
        file["entry/sample/rotation_angle"] = [0, 0, *DEGREES, 0]
        file["entry/sample/rotation_angle"].attrs["units"] = "degree"
        file["entry/sample/x_translation"] = np.zeros(33)
        file["entry/data/data"] = h5py.SoftLink("/entry/instrument/detector/data")


def folder(path, values=SINOGRAM):
    """Numbered with no padding, so that the order of the names is wrong."""
    (path / "flats").mkdir(parents=True)
    for k, line in enumerate(values):
        tifffile.imwrite(path / f"flatworm_{k}.tif", np.tile(10 + 900 * np.exp(-line), (2, 1)))
    for name, level in {"flats/1.tif": 900, "flats/2.tif": 920, "Dark.TIF": 10}.items():
        tifffile.imwrite(path / name, np.full((2, 40), level, "u2"), compression="zlib")
    (path / "._flatworm_0.tif").write_text("what macOS leaves")
    np.savetxt(path / "angles.txt", DEGREES)


STACK = np.tile(SINOGRAM[:, None], (1, 5, 1))
WRITERS = {
    "degrees.h5": exchange,
    "radians.H5": lambda p: exchange(p, np.radians(DEGREES)),
    "tomo.nxs": nexus,
    "beside.npz": lambda p: np.savez(p, sinogram=SINOGRAM, theta=np.radians(DEGREES)),
    "sinograms.npz": lambda p: np.savez(p, x=STACK.swapaxes(0, 1), angles_deg=DEGREES),
    "radon.mat": lambda p: savemat(p, {"R": SINOGRAM.T, "xp": np.arange(40), "theta": DEGREES}),
    "folder": folder,
    "double.tif": lambda p: tifffile.imwrite(p, SINOGRAM.T),
    "stack.tiff": lambda p: tifffile.imwrite(p, STACK),
    "a.csv": lambda p: np.savetxt(p, SINOGRAM, delimiter=";"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_scan(tmp_path, name):
    WRITERS[name](file := tmp_path / name)
    assert not is_system(InverseCase(input=file))
    scan = read_scan(file)
    assert np.allclose(scan.sinogram, SINOGRAM)
    assert np.allclose(np.degrees(scan.geometry.angles), DEGREES)
    guesses = [line[:16] for line in scan.warnings if not line.startswith("Only row")]
    assert guesses == ["The span of 180°"] * name.endswith(("tif", "tiff", "csv"))
    part = file / "flatworm_7.tif" if file.is_dir() else file
    part.write_bytes(part.read_bytes()[: part.stat().st_size // 2 + 99])
    with pytest.raises(InputError, match=r"cut off|is empty"):
        read_scan(file)


def test_a_folder_tells_of_lost_and_stray_files(tmp_path):
    folder(tmp_path)
    (tmp_path / "flatworm_7.tif").rename(tmp_path / "preview.tif")
    with (
        accounting() as account,
        pytest.raises(InputError, match="29 projections, but there are 30"),
    ):
        read_scan(tmp_path)
    assert "preview.tif is left out" in account.warnings[0]
    assert "jumps after flatworm_6.tif" in account.warnings[1]
    tifffile.imwrite(tmp_path / "flatworm_7.tif", np.ones((2, 39)))
    with pytest.raises(InputError, match=r"flatworm_7.tif: has shape \(2, 39\)"):
        read_scan(tmp_path)


def test_a_tilt_series_is_ordered_by_its_signed_numbers(tmp_path):
    angles = np.arange(-87.0, 90, 6)
    for angle, line in zip(angles, values := project(angles), strict=True):
        tifffile.imwrite(tmp_path / f"tilt_{angle}.tif", line[None])
    pd.DataFrame({"angle (deg)": angles, "remark": "ok"}).to_csv(tmp_path / "angles.csv")
    scan = read_scan(tmp_path)
    assert np.allclose(scan.sinogram, values)
    assert "from -87° to 87°" in scan.about


def test_a_matrix_beside_its_data_stays_a_system(tmp_path):
    np.savez(file := tmp_path / "a.npz", A=SINOGRAM, b=DEGREES)
    with accounting() as account:
        assert "linear system" in inspect(InverseCase(input=file))
        assert "from 0° to 174°" in inspect(InverseCase(input=file, angles=file))
    assert "evenly spaced" in account.warnings[0]


WIDE = Geometry(96, np.radians(np.arange(0, 180, 2.0)), -3.3)
CLEAN = np.pad(shepp_logan_sinogram(Geometry(72, WIDE.angles, -3.3)), ((0, 0), (12, 12))) / 20


def measured(seed):
    return CLEAN + np.random.default_rng(seed).normal(0, 0.003, CLEAN.shape)


def read(tmp_path, values, **keys):
    np.save(tmp_path / "a.npy", values)
    return read_scan(tmp_path / "a.npy", ScanKeys(**{"span": 180} | keys))


@settings(max_examples=30)
@given(
    st.sampled_from([0, 1, 8, 30, 47, 95]),
    st.sampled_from([0, 65535, np.nan, np.inf]),
    st.booleans(),
    st.booleans(),
)
def test_a_dead_detector_is_left_out(tmp_path, column, reading, raw, turned):
    values = np.round(20000 * np.exp(-measured(column))) if raw else measured(column)
    values[:, column] = reading
    scan = read(tmp_path, values.T if turned else values)
    assert np.abs(scan.sinogram - CLEAN).mean() < 0.004
    assert scan.axis == pytest.approx(44.7, abs=0.1)
    if raw or reading or CLEAN[:, column].any():  # else zero is the right reading
        assert len(scan.system(stored=False).data) == 90 * 95
        assert "left out" in scan.warnings[0]


def test_a_blank_cell_is_a_missing_reading(tmp_path):
    values = pd.DataFrame(CLEAN).mask(np.tile(np.arange(96) == 40, (90, 1)))
    values.to_csv(tmp_path / "a.csv", index=False, header=False)
    assert np.array_equal(read_scan(tmp_path / "a.csv").missing, values.isna())


@pytest.mark.parametrize("air", [0.05, -0.02, np.linspace(0, 0.1, 90)[:, None]])
def test_air_is_subtracted(tmp_path, air):
    scan = read(tmp_path, measured(0) + air)
    assert np.abs(scan.sinogram - CLEAN).mean() < 0.004
    assert scan.axis == pytest.approx(44.7, abs=0.05)
    assert "set air" in scan.warnings[0]
    assert np.allclose(
        read(tmp_path, measured(0) + air, air=0, stripes=False).sinogram, measured(0) + air
    )


def test_stripes_go_and_a_tube_about_the_axis_stays(tmp_path):
    offsets = np.zeros(96)
    offsets[[25, 40, 58]] = 0.05, -0.06, 0.04
    for stripes in (None, True):
        scan = read(tmp_path, measured(0) + offsets, stripes=stripes)
        assert np.abs((scan.sinogram - CLEAN).mean(0)[[25, 40, 58]]).max() < 0.02
    assert "40, 58" in read(tmp_path, measured(0) + offsets).warnings[0]
    distance = np.arange(96) - 44.7
    tube = np.sqrt((38**2 - distance**2).clip(0)) - np.sqrt((36**2 - distance**2).clip(0))
    for values in (CLEAN, measured(1), measured(2) + tube / 20):
        scan = read(tmp_path, values)
        assert scan.warnings == []
        assert np.array_equal(scan.sinogram, values)


def test_guesses_are_warned_of(tmp_path):
    tilted = Geometry(96, np.radians(np.linspace(-60, 60, 61)))
    values = shepp_logan_sinogram(tilted)
    assert "span of 180° is a guess" in read(tmp_path, values, span=None).warnings[0]
    scan = read(tmp_path, values, span=(-60, 60))
    assert np.allclose(scan.geometry.angles, tilted.angles)
    assert (scan.warnings, scan.axis) == ([], pytest.approx(48, abs=0.05))
    assert "is a guess" in " ".join(read(tmp_path, CLEAN[:, 20:70], layout="angles_first").warnings)
    assert "binned by 2 to 144" in read(tmp_path, CLEAN.repeat(3, 1)).warnings[0]


def test_several_slices_are_several_jobs(tmp_path):
    np.savez(file := tmp_path / "a.npz", projections=STACK[:, :3] * [[0], [1], [2]], angles=DEGREES)
    result = run_case(tmp_path, "reg_sgd", file, rows="all", method="total_variation")
    volume = tifffile.imread(result / "volume.tif")
    for density, image in enumerate(volume):
        assert np.linalg.norm(image - density * HEAD / 8) <= 0.15 * np.linalg.norm(
            density * HEAD / 8
        )
    assert len(volume) == len(list(tmp_path.glob("work/reg_sgd/*/slice/*"))) == 3
    assert InverseCase(input=file, rows="1-3").rows == (1, 2, 3)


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
        (np.where(SINOGRAM > 0.01, np.nan, SINOGRAM), "half or more"),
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


def test_the_papers_method_reconstructs_a_raw_scan(public_data, tmp_path):
    file = public_data / "transport/tooth.h5"
    result = run_case(tmp_path, "reg_sgd", file, method="reg_sgd", binning=6, steps=2000)
    metrics = json.loads(next(tmp_path.glob("work/**/outcome.json")).read_text())
    assert metrics["axis"] == pytest.approx(296.2, abs=0.1)
    assert metrics["relative_residual"] <= 0.03
    scan, image = read_scan(file, ScanKeys(binning=6)), np.load(result / "solution.npy")
    assert (
        np.corrcoef(image.ravel(), scan.geometry.back_project(scan.sinogram).ravel())[0, 1] > 0.99
    )
    assert np.allclose(tifffile.imread(result / "solution.tif"), image)
    assert json.loads((result / "schedule.json").read_text())["guarantees"]["converges"]
