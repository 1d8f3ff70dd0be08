import h5py
import hdf5storage
import numpy as np
import pytest
from scipy import io, sparse

from optatlas.core.errors import InputError
from optatlas.formats.account import accounting
from optatlas.formats.arrays import list_arrays, read_array
from optatlas.formats.matrices import read_matrix, read_system

M = np.array([[2.0, 0, -1.5], [0, 0, 7]])


def save_73(path, variables):
    """hdf5storage writes all but sparse matrices, which follow MATLAB's layout here."""
    matrices = {name: value for name, value in variables.items() if sparse.issparse(value)}
    others = {name: value for name, value in variables.items() if name not in matrices}
    hdf5storage.savemat(str(path), others | {"made": "today"}, store_python_metadata=False)
    with h5py.File(path, "a") as file:
        for name, matrix in matrices.items():
            group = file.create_group(name)
            group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=matrix.shape[0])
            group["jc"] = matrix.indptr.astype("u8")
            if matrix.nnz:
                group.update(data=matrix.data, ir=matrix.indices.astype("u8"))


@pytest.fixture(params=[save_73, io.savemat], ids=["7.3", "5"])
def saved(request, tmp_path):
    def save(**variables):
        request.param(path := tmp_path / "a.mat", variables)
        return path

    return save


@pytest.mark.parametrize("array", [M, M > 0, M * (1 + 2j), (M * 1j).astype("c8"), M.astype("i2")])
def test_an_array_reads_as_matlab_means_it(saved, array):
    cell = np.array([M, "a"], dtype=object)
    found = read_array(
        saved(x=array, note="a b c", none=np.zeros((0, 3)), c=cell), allow_complex=True
    )
    assert found.dtype == array.dtype
    assert np.array_equal(found, array)


def test_text_and_empty_arrays_are_no_numbers(saved):
    path = saved(note="a b c", none=np.zeros((0, 3)), z=M * 1j)
    assert list_arrays(path)["none"] == (0, 3)
    for key, message in {"note": "text", "none": "is empty", "z": "complex128"}.items():
        with pytest.raises(InputError, match=message):
            read_array(path, key)


@pytest.mark.parametrize("matrix", [M, 0 * M])
def test_a_sparse_matrix_stays_sparse(saved, matrix):
    path = saved(A=sparse.csc_array(matrix), b=np.array([[1.0], [2]]))
    with accounting() as account:
        found, vector = read_system(path)
    assert (found.toarray().tolist(), vector.tolist()) == (matrix.tolist(), [1, 2])
    assert [account.roles["a.mat", name][0] for name in "Ab"] == ["matrix", "vector"]
    assert not account.warnings
    assert np.array_equal(read_array(path, "A"), matrix)


def test_a_dense_matrix_is_not_chosen_over_a_sparse_one(saved):
    path = saved(A=sparse.csc_array(M), B=2 * M)
    for read in (read_array, read_matrix):
        with pytest.raises(InputError, match=r"A sparse \(2, 3\), B \(2, 3\)\); name one with key"):
            read(path)
    assert np.array_equal(read_matrix(path, "B"), 2 * M)


def test_nor_in_npz(tmp_path):
    matrix, path = sparse.csr_array(M), tmp_path / "a.npz"
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    whole = parts | {"format": "csr", "shape": M.shape}
    for arrays in ({"A": matrix}, {f"A_{name}": part for name, part in parts.items()}, whole):
        np.savez(path, B=2 * M, **arrays)
        with pytest.raises(InputError, match=r"sparse.* key"):
            read_matrix(path)
        assert np.array_equal(read_matrix(path, "B"), 2 * M)
    assert np.array_equal(read_matrix(path, "data").toarray(), M)


def test_an_array_left_out_is_a_warning_until_the_key_is_set(tmp_path):
    np.savez(path := tmp_path / "a.npz", A=M, weights=np.ones(2), version=3)
    for key, count in ((None, 1), ("A", 0)):
        with accounting() as account:
            read_matrix(path, key)
        assert [entry["role"] for entry in account.entries()] == ["matrix", "not used", "not used"]
        assert ["'weights'" in w and "set key" in w for w in account.warnings] == [True] * count
