import contextlib
import gzip

import h5py
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from optatlas.formats.arrays import list_arrays, read_array

U = np.arange(12.0).reshape(3, 4)


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file["group/u"] = U


def save_mat_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["u"] = U.T
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")


def save_gzipped(path):
    with gzip.open(path, "wb") as stream:
        np.save(stream, U)


WRITERS = {
    "u.npy": lambda path: np.save(path, U),
    "fortran big-endian.npy": lambda path: np.save(path, np.asfortranarray(U.astype(">f8"))),
    "u.npz": lambda path: np.savez_compressed(path, u=U, dt=0.1),
    "u.mat": lambda path: scipy.io.savemat(path, {"u": U, "dt": 0.1}),
    "v73.mat": save_mat_73,
    "u.H5": save_hdf5,
    "u.NPY.GZ": save_gzipped,
    "u.csv": lambda path: np.savetxt(path, U, delimiter=","),
    "u.txt": lambda path: np.savetxt(path, U, header="a b c d"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_same_array(name, tmp_path):
    WRITERS[name](tmp_path / name)
    array = read_array(tmp_path / name)
    np.testing.assert_array_equal(array, U)
    assert array.dtype.isnative
    assert array.flags.c_contiguous
    assert U.shape in list_arrays(tmp_path / name).values()


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"u": U, "v": U}, {}, r"holds 2 arrays \(u \(3, 4\), v \(3, 4\)\); name one with key"),
        ({"velocity": U}, {"key": "velocty"}, "did you mean 'velocity'"),
        ({"u": np.where(U == 6, np.nan, U)}, {}, r"has nan at index \(1, 2\)"),
        ({"u": U * 1j}, {}, "holds complex128 values"),
        ({"u": np.array([{}, {}])}, {}, "holds object values"),
        ({"u": np.zeros((0, 3))}, {}, "is empty"),
        ({"u": U}, {"limit": 10}, "over the limit"),
    ],
)
def test_faults_say_what_to_do(arrays, options, message, tmp_path):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_array(tmp_path / "data.npz", **options)


def test_a_header_that_claims_terabytes_is_refused_before_loading(tmp_path):
    with (tmp_path / "huge.npy").open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(InputError, match="over the limit"):
        read_array(tmp_path / "huge.npy")


@given(st.sampled_from(list(WRITERS)[:7]), st.floats(0, 0.99))
def test_a_cut_off_file_is_never_misread(tmp_path, name, share):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with contextlib.suppress(InputError):
        np.testing.assert_array_equal(read_array(path), U)
