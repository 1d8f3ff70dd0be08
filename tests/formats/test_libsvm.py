import bz2
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from optatlas.core.errors import InputError
from optatlas.formats.libsvm import read_examples

CLEAN = "+1 1:0.5 3:-2\n-1\n-1 2:1e2 3:4\n"
MATRIX = [[0.5, 0, -2], [0, 0, 0], [0, 100, 4]]
FORMS = {
    "clean": CLEAN.encode(),
    "crlf": CLEAN.replace("\n", " \r\n").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(" ", "\t").encode(),
    "comments and qid": b"# made\n1 qid:7 1:.5 3:-2 # a\n\n0 qid:7\n0 qid:8 2:100 3:4",
    "unsorted from 0": b"4.000000 2:-2 0:0.5\n2.000000\n2 2:4 1:100\n",
    "table": b"a,b,c,kind\n0.5,0,-2,yes\n0,0,0,no\n0,100,4,no\n",
    "capitals": b"a,b,c,kind\n0.5,0,-2,Yes\n0,0,0,no\n0,100,4,NO\n",
    "label first": b",Label,a,b,c\n0,2,0.5,0,-2\n1,1,0,0,0\n2,1,0,100,4\n",
    "no header": b"0,5;0;-2;1\n0;0;0;0\n0;100;4;0\n",
}


@pytest.fixture
def read(tmp_path):
    def run(content, *args, **kwargs):
        (tmp_path / "data").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_examples(tmp_path / "data", *args, **kwargs)

    return run


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_examples(read, form):
    found = read(FORMS[form])
    assert sparse.issparse(found.features) == (found.target is None)
    assert sparse.csr_array(found.features).toarray().tolist() == MATRIX
    assert found.signs().tolist() == [1, -1, -1]


def test_the_target_is_chosen_by_name_or_position(read):
    table = "id,a,b\nx,1,2\nz,3,4\n"
    for target in ("A", 2, "2", -2):
        found = read(table, target, ignore=["id"])
        assert (found.values().tolist(), found.names) == ([1, 3], ["b"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 1:2\n1 1:2 3:", "row 2: '3:'.*cut off"),
        ("1 1:2 2:1\n" * 30 + "1 1:2", "row 31 stops short"),
        ("1 1:2\n1 1:nan\n", "row 2: '1:nan'"),
        ("1 1:2\n1 1:1+2j\n", "row 2"),
        ("1 1:2\n\n1 1:1e999\n", "row 3 has a value too large"),
        ("1 1:2\n1,2 1:1\n", "row 2: the label"),
        ("1 1:2\n1:1\n", "row 2 has no label"),
        ("1 1:2\n1\n1 2:1 1:1 2:3\n", "row 3 has an index twice"),
        ("1 99999999999:2\n", "over the limit"),
        (bz2.compress(CLEAN.encode())[:-9], "bzip2 data is cut off"),
        ("a,y\n1,0\n,1\n", "row 3, column 'a': is empty"),
        ("a,y\n1,u\n2,v\n3,\n", "row 4, column 'y': has no label"),
        ("y,label\n1,0\n2,1\n", "set target"),
        ("1 1:1\n2 1:1\n3 1:1\n", "3 distinct labels"),
        ("", "is empty"),
    ],
)
def test_bad_files_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).signs()


@given(arrays(float, (4, 3), elements=st.sampled_from([0.0, 1.0]) | st.floats(-1e300, 1e300)))
def test_a_written_matrix_reads_back(read, matrix):
    matrix[0, 2] = 1
    rows = (" ".join(f"{j + 1}:{v!r}" for j, v in enumerate(row) if v) for row in matrix.tolist())
    found = read("".join(f"{i} {row}\n" for i, row in enumerate(rows)))
    assert np.array_equal(found.features.toarray(), matrix)
    assert found.values().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["heart_scale", "a1a", "housing_scale"])
def test_public_files_agree_with_scikit_learn(public_data, name):
    path = public_data / "firstorder/libsvm" / name
    features, labels = pytest.importorskip("sklearn.datasets").load_svmlight_file(str(path))
    found = read_examples(path)
    assert np.array_equal(found.features.toarray(), features.toarray())
    assert np.array_equal(found.values(), labels)
