import math

import numpy as np
import pytest

from optatlas.core.errors import InputError
from optatlas.core.files import atomic, read_json, write_json


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    (path := tmp_path / "result.txt").write_text("good")
    with pytest.raises(ZeroDivisionError), atomic(path) as partial:
        partial.write_text("half") / 0
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("result.txt", "good")
    ]


def test_json_is_strict_and_versioned(tmp_path):
    write_json(path := tmp_path / "a.json", {"x": np.array([1.5, math.nan, -math.inf])})
    assert read_json(path) == {"x": [1.5, None, "-Infinity"]}
    path.write_text('{"format": 2}')
    with pytest.raises(InputError, match="has format 2, not 1; upgrade"):
        read_json(path)


def test_an_error_is_one_line_whatever_it_quotes():
    assert str(InputError("is 'a\nb\x1b[0m'")) == r"is 'a\nb\x1b[0m'"
