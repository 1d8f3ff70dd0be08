import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from scipy.io import loadmat

from optatlas.emulators import spectral
from optatlas.emulators.metrics import correlated_steps, energy_spectrum, errors, superiority
from optatlas.emulators.problems import fourier_states, set_up
from optatlas.emulators.schemes import advect, picard_burgers, solve_cyclic
from optatlas.emulators.settings import Problem
from optatlas.emulators.spectral import ETDRK, Grid


def wave(points):
    return np.sin(2 * np.pi * np.arange(points) / points)[None, None]


def test_implicit_advection_known_errors():
    coarse, exact = (advect(wave(100), 100, -3, scheme) for scheme in ("implicit", "exact"))
    assert errors(coarse, exact, "rmse")[0, [1, 10, 100]] == approx([0.016, 0.148, 0.642], abs=6e-4)
    assert exact[0, 1, 0] == approx(np.roll(wave(100)[0, 0], 3))


def test_advection_in_two_dimensions_is_upwind_along_each_axis():
    u = expected = np.random.default_rng(0).normal(size=(2, 1, 6, 9))
    for axis in (2, 3):
        expected = 0.1 * expected + 0.9 * np.roll(expected, 1, axis)
    assert advect(u, 1, -0.9, "explicit")[:, 1] == approx(expected)


def test_picard_known_answers():
    u = 0.25 + 0.75 * wave(60)
    one, two, many = (picard_burgers(u, 1, n, tolerance=1e-13) for n in (1, 2, 1000))
    assert (one[0, 1, 0, 15], one[0, 1].mean()) == approx((0.7835524844, 0.2201941782), abs=1e-9)
    assert (many[0, 1, 0, 15], many[0, 1].mean()) == approx((0.8388455760, 0.25), abs=1e-9)
    assert [errors(x, many)[0, 1] for x in (one, two)] == approx(
        [0.1055697257, 0.0600411], abs=1e-9
    )


@given(st.integers(3, 12), st.integers(0, 1000))
def test_cyclic_solve_agrees_with_a_dense_one(points, seed):
    lower, upper, right = np.random.default_rng(seed).uniform(-4, 0, (3, 2, points))
    diagonal, eye = 1 - lower - upper, np.eye(points)
    bands = zip((lower, diagonal, upper), (-1, 0, 1), strict=True)
    matrix = sum(band[..., None] * np.roll(eye, shift, 1) for band, shift in bands)
    expected = np.linalg.solve(matrix, right[..., None])[..., 0]
    assert solve_cyclic(lower, diagonal, upper, right) == approx(expected)


@pytest.mark.parametrize(
    "name",
    [
        "burgers1d_etdrk2",
        "burgers1d_etdrk4",
        "burgers2d_etdrk2",
        "ks1d_etdrk4",
        "kolmogorov2d_etdrk4",
    ],
)
def test_spectral_solvers_match_the_oracles(name, public_data):
    oracle = np.load(public_data / f"emulators/{name}.npz")
    u = oracle["u"]
    grid = Grid(u.shape[-1], float(oracle["domain_extent"]), u.ndim - 3)
    if name.startswith("ks"):
        equation = spectral.kuramoto_sivashinsky(grid)
    else:
        kind = spectral.burgers if name.startswith("burgers") else spectral.kolmogorov
        equation = kind(grid, float(oracle["diffusivity"]))
    solver = ETDRK(equation, float(oracle["dt"]), int(oracle["order"]))
    assert np.abs(solver.rollout(u[:, 0], u.shape[1] - 1) - u).max() < 1e-11


def test_burgers_follows_the_cole_hopf_shock(public_data):
    exact = loadmat(public_data / "emulators/burgers_shock.mat")["usol"][:-1].T
    solver = ETDRK(spectral.burgers(Grid(255 * 8, 2.0), 0.01 / np.pi), 0.01, substeps=10)
    found = solver.rollout(wave(255 * 8), 60)[0, :, 0, ::8]
    assert np.abs(found - exact[:61]).max() < 1e-3


@pytest.mark.parametrize("order", [1, 2, 4])
def test_order_on_a_dispersive_equation(order):
    """A soliton of KdV moves unchanged, so the exact answer is known."""
    x = np.arange(384) / 384 * 80 - 40
    start, end = (3 / np.cosh((x - t) / 2) ** 2 for t in (0, 1))
    equation = spectral.korteweg_de_vries(Grid(384, 80.0))
    solved = [ETDRK(equation, 1.0, order, n).rollout(start[None, None], 1) for n in (64, 128)]
    rough, fine = (np.abs(frames[0, 1, 0] - end).max() for frames in solved)
    assert np.log2(rough / fine) == approx(order, abs=0.2)


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu():
    u = fourier_states(2, np.random.default_rng(0), grid=(32, 32), modes=2)
    grids = [Grid(32, 2 * np.pi, 2, device) for device in ("cpu", "cuda")]
    cpu, cuda = (ETDRK(spectral.kolmogorov(grid, 0.01), 0.05).rollout(u, 5) for grid in grids)
    assert cuda == approx(cpu, abs=1e-10)


@pytest.mark.parametrize(
    "settings",
    [
        {"equation": "advection"},
        {"equation": "advection", "scheme": "explicit"},
        {"equation": "advection_2d"},
        {"equation": "burgers"},
        {"equation": "burgers_2d", "points": 16},
        {"equation": "kuramoto_sivashinsky"},
        {"equation": "kolmogorov", "points": 24},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_the_better_solver_is_better(settings):
    setup = set_up(Problem(**settings, steps=3))
    states = setup.states(3, np.random.default_rng(1))
    better, coarse, reference = (
        f(states, 3) for f in (setup.better, setup.coarse, setup.reference)
    )
    assert coarse.shape == (3, 4, len(setup.domain.channels), *setup.domain.grid)
    assert (superiority(better, coarse, reference, setup.metric)[1:] < 0.9).all()


def test_superiority_is_a_ratio_of_means_and_keeps_divergence():
    reference = np.ones((2, 2, 1, 4))
    coarse, own = reference.copy(), reference.copy()
    coarse[:, 1, 0] += [[0.1], [0.3]]
    own[:, 1, 0] += [[0.2], [0.1]]
    xi = superiority(own, coarse, reference)
    assert np.isnan(xi[0])
    assert xi[1] == approx(0.75)
    assert [superiority(x, coarse, reference)[1] for x in (coarse, reference)] == [1, 0]
    own[0, 1] = np.nan
    assert superiority(own, coarse, reference)[1] == np.inf


def test_vrmse_spectrum_and_correlation_of_a_wave():
    u = wave(32)
    assert errors((u + 5.1)[None], (u + 5)[None], "vrmse") == approx(0.1 * np.sqrt(2))
    assert energy_spectrum(u)[:3] == approx([0, 0.25, 0])
    moving = advect(u, 8, -1, "exact")  # the correlation is cos(2πt / 32)
    assert correlated_steps(moving, np.broadcast_to(u[:, None], moving.shape)) == 3


def test_the_burgers_states_are_one_shifted_wave_of_uniform_amplitude():
    u = set_up(Problem(equation="burgers")).states(4000, np.random.default_rng(0))[:, 0]
    modes = np.abs(np.fft.rfft(u)) / 60
    assert np.abs(u).max(1) == pytest.approx(1)
    assert modes[:, 2:].max() < 1e-12
    # |A| on (0, 1) is under |offset| on (0, 0.5) a quarter of the time.
    assert (2 * modes[:, 1] < modes[:, 0]).mean() == pytest.approx(0.25, abs=0.02)
