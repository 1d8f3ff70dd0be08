import gzip

import numpy as np
import pytest
from scipy import io, sparse

from optatlas.core.errors import InputError
from optatlas.formats.matrices import dense, read_matrix, read_vector

M = np.array([[2.0, 0, -1.5], [0, 0, 0], [-1.5, 0, 4]])
HEAD = "%%MatrixMarket matrix coordinate real symmetric\n% made\n3 3 3\n"
MARKET = HEAD + "1 1 2\n3 1 -1.5\n3 3 4e0\n"
WRITERS = {
    "a.mtx": lambda p: p.write_text(MARKET),
    "a.MTX.gz": lambda p: p.write_bytes(gzip.compress(MARKET.replace("\n", "\r\n").encode())),
    "wide.txt": lambda p: p.write_bytes(MARKET.upper().strip().encode("utf-16")),
    "a.npz": lambda p: sparse.save_npz(p, sparse.csc_array(M)),
    "a.mat": lambda p: io.savemat(p, {"A": sparse.csc_array(M), "b": np.ones(3)}),
    "dense.mtx": lambda p: io.mmwrite(p, M),
    "dense.npz": lambda p: np.savez(p, A=M, b=np.ones(3)),
    "dense.csv": lambda p: np.savetxt(p, M, delimiter=";"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_matrix(tmp_path, name):
    WRITERS[name](tmp_path / name)
    found = read_matrix(tmp_path / name)
    assert sparse.issparse(found) != name.startswith("dense")
    assert np.array_equal(dense(found), M)
    if name in ("a.mat", "dense.npz"):
        assert read_vector(tmp_path / name).tolist() == [1, 1, 1]
    else:
        with pytest.raises(InputError, match="one row or column"):
            read_vector(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MARKET[:-8], "cut off"),
        (MARKET[:-4], "cut off"),
        (MARKET.replace("-1.5", "-1,5"), "row 5"),
        (MARKET.replace("-1.5", "nan"), "row 5"),
        (MARKET.replace("4e0", "4e999"), "inf|damaged"),
        (MARKET.replace("3 1", "9 1"), "damaged"),
        (HEAD.replace("real", "complex").replace("3 3 3", "3 3 1") + "1 1 2 1\n", "real numbers"),
        (HEAD.replace("3 3 3", "3 3 99999999999"), "cut off"),
        ("3 3 1\n1 1 1\n", "MatrixMarket line"),
    ],
)
def test_bad_files_are_named(tmp_path, content, message):
    (tmp_path / "a.mtx").write_text(content)
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "a.mtx")
