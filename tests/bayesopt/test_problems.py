import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optatlas.bayesopt import problems
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.wcnf import read_wcnf
from optatlas.core.errors import InputError

RUNS = [i % 2 for i, run in enumerate("215131311224112241141142") for _ in range(int(run))]


@pytest.mark.parametrize(
    ("name", "point", "value"),
    [
        ("labs", RUNS, -8.1699346),
        ("maxsat", [0] * 60, -195.6527536),
        ("pest", [0] * 25, 22.27),
        ("pest", [4] * 25, 12.57),
        ("pest", [4] * 24 + [0], 12.07),
        ("pest", [3] * 24 + [0], 12.0316),
        ("contamination", [0] * 25, 23.22),
        ("contamination", [1] * 25, 24.00),
        ("contamination", list("1101101011010110101101010"), 21.44),
        ("ackley", [5] * 20, 0),
        ("ackley", [6] + [5] * 19, 5.3325993),
        ("ackley", [0] * 20, 21.5703112),
        ("branin", [np.pi, 2.275], 0.397887),
        ("hartmann6", [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573], -3.322368),
    ],
)
def test_known_values(name, point, value):
    assert problems.PROBLEMS[name]().function(np.array(point, float)) == pytest.approx(
        value, abs=1e-6
    )


def test_relocation_moves_the_values_and_keeps_them():
    problem = problems.reaction()
    before, after = (
        [p.function(x) for x in p.space.listed] for p in (problem, problem.relocated(1))
    )
    assert before != after
    assert sorted(before) == sorted(after)


def test_the_public_maxsat_instance(public_data):
    instance = read_wcnf(public_data / "bayesopt/frb-frb10-6-4.wcnf")
    assert (instance.variables, len(instance.soft), instance.cost(np.zeros(60))) == (60, 698, 60)
    problem = problems.standardised_maxsat(instance)
    assert problem.optimum == pytest.approx(-195.6527536)
    assert problem.function(np.ones(60)) == pytest.approx(195.6527536)
    found = optimize(problem.relocated(0), Optimizer(problem.space), 100)
    assert found.values.min() == pytest.approx(problem.optimum)


CLAUSES = st.lists(st.sampled_from([-4, -3, -2, -1, 1, 2, 3, 4]), min_size=1, max_size=3)


@given(st.lists(st.tuples(st.integers(1, 9), CLAUSES), max_size=8), st.booleans())
def test_both_wcnf_formats_mean_what_they_say(tmp_path, clauses, header):
    clauses = [(1, [4]), *clauses]
    lines = ["c a comment", f"p wcnf 4 {len(clauses)} 8" if header else ""]
    lines += [f"{w if header or w < 8 else 'h'} {' '.join(map(str, c))} 0" for w, c in clauses]
    (path := tmp_path / "a.wcnf").write_text("\r\n".join(lines))
    instance = read_wcnf(path)
    points = np.array([[n >> i & 1 for i in range(4)] for n in range(16)], float)
    for bits, allowed in zip(points, instance.space().allows(points), strict=True):
        broken = [w for w, clause in clauses if all(bits[abs(v) - 1] != (v > 0) for v in clause)]
        assert instance.cost(bits) == sum(w for w in broken if w < 8)
        assert allowed == all(w < 8 for w in broken)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no soft clause"),
        ("p cnf 2 1\n1 2 0", "line 1 should read"),
        ("p wcnf 2 2\n1 2 0", "has 1 clauses, but its header says 2"),
        ("p wcnf 2 1\n1 3 0", "line 2: there is no variable 3"),
        ("1 2 0\n1 x 0", "line 2: 'x' is not a literal"),
        ("1 2 0\n1 1", "does not end with 0"),
        ("1 99999 0", "over the limit"),
    ],
)
def test_bad_wcnf(tmp_path, text, message):
    (path := tmp_path / "a.wcnf").write_text(text)
    with pytest.raises(InputError, match=message):
        read_wcnf(path)
