from typing import Protocol

import numpy as np
import pytest

from optatlas.core.errors import InputError
from optatlas.formats.functions import guarded


class Solver(Protocol):
    def __call__(self, start: np.ndarray, /) -> np.ndarray: ...


def load(tmp_path, code):
    (tmp_path / "mine.py").write_text("import numpy as np\n" + code)
    return guarded(f"{tmp_path}/mine.py:solve", Solver)


def test_a_function_may_import_files_beside_it(tmp_path):
    (tmp_path / "beside_mine.py").write_text("STEP = 2")
    solve = load(tmp_path, "from beside_mine import STEP\ndef solve(x): return x * STEP")
    assert solve(np.ones(2)).tolist() == [2, 2]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def solve(x, y): ...", r"solve: must be callable as solve\(start\)"),
        ("def solve(x): return 3", "solve: must return a ndarray, not a int"),
        ("def solve(x): return x * np.inf", "solve: returned NaN or infinity in result"),
        ("def solve(x):\n    return {}[0]", "solve: raised KeyError at mine.py line 3"),
        ("import absent_module", "raised ModuleNotFoundError at mine.py line 2"),
        ("def solver(x): ...", "no function 'solve'; did you mean 'solver'"),
    ],
)
def test_faults_name_the_function(tmp_path, code, message):
    with pytest.raises(InputError, match=rf"mine\.py.*{message}"):
        load(tmp_path, code)(np.ones(2))
