import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from optatlas.core.errors import InputError
from optatlas.firstorder import sets
from optatlas.firstorder.settings import Constraint

KINDS = ["ball", "box", "simplex", "l1", "nuclear", "spectral"]
MATRICES = arrays(float, (3, 4), elements=st.floats(-50, 50, width=32))


@given(st.sampled_from(KINDS), MATRICES, MATRICES)
def test_a_projection_is_the_nearest_point_and_vertices_are_feasible(kind, x, gradient):
    region = sets.region_of(Constraint(kind=kind, radius=2), x.shape)
    near, vertex = region.project(x), region.lmo(gradient)
    assert np.vdot(x - near, region.lmo(near - x) - near) <= 1e-9
    assert np.allclose(region.project(vertex), vertex)
    assert np.vdot(gradient, vertex - near) <= 1e-9
    assert sets.norm(vertex - near) <= region.diameter(x.shape) + 1e-9


def test_oracles_agree_with_cvxpy():
    cp = pytest.importorskip("cvxpy")
    gradient, x = np.random.default_rng(0).standard_normal((4, 4)), cp.Variable((4, 4))
    constraints = {
        "ball": [cp.norm(x, "fro") <= 2],
        "box": [cp.abs(x) <= 2],
        "simplex": [x >= 0, cp.sum(x) == 2],
        "l1": [cp.sum(cp.abs(x)) <= 2],
        "nuclear": [cp.normNuc(x) <= 2],
        "spectral": [cp.sigma_max(x) <= 2],
        "birkhoff": [x >= 0, cp.sum(x, 0) == 1, cp.sum(x, 1) == 1],
    }
    for kind, rules in constraints.items():
        least = cp.Problem(cp.Minimize(cp.sum(cp.multiply(gradient, x))), rules).solve(cp.CLARABEL)
        vertex = sets.region_of(Constraint(kind=kind, radius=2), (4, 4)).lmo(gradient)
        assert np.vdot(gradient, vertex) == pytest.approx(least, abs=1e-6), kind


def test_a_large_nuclear_ball_gives_the_top_singular_value():
    gradient = np.random.default_rng(0).standard_normal((110, 120))
    value = np.vdot(gradient, sets.NuclearBall(2).lmo(gradient))
    assert value == pytest.approx(-2 * np.linalg.norm(gradient, 2))


def test_wrong_sets_are_refused():
    assert Constraint.model_validate("simplex").radius == 1
    with pytest.raises(ValueError, match="is empty"):
        Constraint(kind="box", low=2)
    with pytest.raises(InputError, match="holds matrices"):
        sets.region_of(Constraint(kind="nuclear"), (3,))
    with pytest.raises(InputError, match=r"shape \(2,\)"):
        sets.Oracle(lambda g: g[:1]).lmo(np.ones(2))
