import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from optatlas.firstorder.inverse import methods, ray_sums
from optatlas.firstorder.inverse.baselines import lsqr
from optatlas.firstorder.inverse.problems import even_scan
from optatlas.firstorder.inverse.projector import Projector
from optatlas.firstorder.inverse.radon import Geometry, shepp_logan, shepp_logan_sinogram
from optatlas.firstorder.inverse.settings import Tuning
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import solve, solve_validated
from optatlas.firstorder.inverse.total_variation import total_variation
from optatlas.firstorder.sets import norm


def entries(geometry):
    """Joseph's weights, written out: a triangle as wide as the larger of cos and sin."""
    offsets, rows = np.arange(geometry.size) - geometry.size // 2, []
    for cos, sin in zip(np.cos(geometry.angles), np.sin(geometry.angles), strict=True):
        places, width = (offsets * cos - offsets[:, None] * sin).ravel(), max(abs(cos), abs(sin))
        apart = np.abs(offsets[:, None] - geometry.shift - places)
        rows.append((1 - apart / width).clip(0) / width * geometry.circle.ravel())
    return np.vstack(rows)


@given(st.integers(4, 17), st.floats(-0.5, 0.5), st.integers(0, 99))
def test_the_projector_is_its_matrix_both_ways(size, shift, seed):
    rng = np.random.default_rng(seed)
    angles = np.append(rng.uniform(-7, 7, 4), np.pi / 4 * rng.integers(8, size=2))
    geometry, kept = Geometry(size, angles, shift * size), rng.random(6 * size) < 0.7
    ours, matrix = Projector(geometry)[kept], entries(geometry)[kept]
    x, y = rng.standard_normal(size * size), rng.standard_normal(kept.sum())
    assert np.allclose(ours @ x, matrix @ x)
    assert np.allclose(ours.T @ y, matrix.T @ y)


def test_threads_change_nothing(monkeypatch):
    operator, x = Projector(even_scan(31, 7)), np.random.default_rng(0).random(31 * 31)
    alone = operator.T @ (operator @ x)
    monkeypatch.setattr(ray_sums, "SAMPLES_A_THREAD", 10)
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert np.array_equal(operator.T @ (operator @ x), alone)


def test_it_gives_the_phantoms_exact_line_integrals():
    geometry = Geometry(256, np.arange(9.0), 2.4)
    exact = shepp_logan_sinogram(geometry).ravel()
    assert norm(Projector(geometry) @ shepp_logan(256).ravel() - exact) < 0.01 * norm(exact)


def test_uneven_angles_count_by_their_arcs():
    half = np.linspace(0, np.pi / 2, 30, endpoint=False)
    geometry = Geometry(48, np.concatenate([half, half + 0.02, half + 0.04, half + np.pi / 2]))
    even = even_scan(48, 120)
    found, wanted = (g.back_project(shepp_logan_sinogram(g)).ravel() for g in (geometry, even))
    assert norm(found - wanted) < 0.08 * norm(wanted)


def test_sgd_takes_the_same_steps_with_no_matrix():
    geometry, tuning = even_scan(12, 5), Tuning(step=0.005, strength=0.3, offset=9)
    data = shepp_logan_sinogram(geometry)
    free, stored = (
        solve(System(a, data, geometry=geometry), methods.reg_sgd, steps=50, tuning=tuning).x
        for a in (Projector(geometry), entries(geometry))
    )
    assert np.allclose(free, stored)


def test_total_variation_finds_cvxpys_minimum():
    import cvxpy as cp

    geometry, weight = even_scan(12, 9), 0.3
    data = shepp_logan_sinogram(geometry).ravel() + np.random.default_rng(0).normal(0, 0.2, 108)
    forward, eye = sparse.diags([[-1.0] * 11 + [0], [1.0] * 11], [0, 1]), sparse.eye(12)
    x = cp.Variable(144, nonneg=True)
    edges = cp.vstack([sparse.kron(forward, eye) @ x, sparse.kron(eye, forward) @ x])
    cost = cp.sum_squares(entries(geometry) @ x - data) / 2 + weight * cp.sum(
        cp.norm(edges, axis=0)
    )
    cp.Problem(cp.Minimize(cost), [x[~geometry.circle.ravel()] == 0]).solve()
    system = System(Projector(geometry), data, geometry=geometry)
    found = solve(system, total_variation, tuning=Tuning(weight=weight))
    assert (found.status, found.weight) == ("converged", weight)
    assert norm(found.x - x.value) < 0.01 * norm(x.value)


@pytest.mark.parametrize("units", [1, 1e-4])
def test_held_out_rays_choose_a_good_weight(units):
    geometry, truth = even_scan(128, 32), units * shepp_logan(128).ravel()
    clean, noise = (
        shepp_logan_sinogram(geometry).ravel(),
        np.random.default_rng(0).normal(size=4096),
    )
    data = units * (clean + 0.02 * norm(clean) / norm(noise) * noise)
    system = System(Projector(geometry), data, geometry=geometry)
    ours, plain = (solve_validated(system, method) for method in (total_variation, lsqr))
    assert (ours.status, ours.x.min()) == ("stopped by held-out rows", 0)
    assert norm(ours.x - truth) <= 0.13 * norm(truth)
    assert ours.held_out < plain.held_out
