import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import linalg

from optatlas.core.errors import InputError
from optatlas.firstorder.decrease.landscape import on_sphere
from optatlas.firstorder.inverse import baselines, methods, problems
from optatlas.firstorder.inverse.kernels import exact_moments
from optatlas.firstorder.inverse.optim import RegSGD
from optatlas.firstorder.inverse.projector import Projector
from optatlas.firstorder.inverse.radon import shepp_logan
from optatlas.firstorder.inverse.schedule import Schedule, best_exponents, check
from optatlas.firstorder.inverse.settings import Tuning
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import solve, solve_validated
from optatlas.firstorder.sets import norm
from optatlas.formats.functions import load_function
from optatlas.formats.matrices import read_matrix
from optatlas.studies.reg_sgd import two_variables
from optatlas.studies.reg_sgd.spec import METHODS

SCAN, HEAD = problems.even_scan(32, 12), shepp_logan(32).ravel()
RADON = SCAN.matrix()
CT, LEAST = System(RADON, RADON @ HEAD, geometry=SCAN), problems.least_norm(RADON, HEAD)


@pytest.mark.parametrize(
    ("name", "distance", "slopes"),
    list(
        zip(
            two_variables.SCHEDULES,
            [0.005870, 0.007974, 0.008198, 0.004140, 0.270978, 1.884135],
            [(0.33, 0.27), (0.23, 0.2), (0.34, 0.66), (0.41, 0.52), (0, 0.67), (0, 0.67)],
            strict=True,
        )
    ),
)
def test_the_table_of_exact_moments(name, distance, slopes):
    found = exact_moments(two_variables.SCHEDULES[name], [2, 0], [0.5**0.5, 0], [1, 1], 1, 100_000)
    assert found[0][-1] == pytest.approx(distance, abs=6e-7)
    assert [np.log10(m[9999] / m[-1]) for m in found] == pytest.approx(slopes, abs=0.006)


def test_sampled_runs_have_those_moments():
    schedule = two_variables.SCHEDULES["p = 1/3, q = 2/3"]
    sampled = two_variables.run(schedule, np.tile([2**0.5, 0], (4000, 1)), 200, 1)
    distance, gap = exact_moments(schedule, [2, 0], [0.5**0.5, 0], [1, 1], 1, 200)
    found = sampled["distance"][-1], sampled["objective"][-1]
    assert found == pytest.approx((distance[-1], gap[-1]), rel=0.06)


def test_the_checker_knows_the_rates_and_the_faults():
    assert check(Schedule(1, 1, *best_exponents())).distance == pytest.approx(2 / 7)
    surely = check(Schedule(1, 1, *best_exponents(almost_surely=True))).almost_surely
    assert surely == pytest.approx(2 / 9)
    usual = check(Schedule(1, 1))
    assert (usual.converges, usual.objective, usual.distance) == (True, pytest.approx(1 / 3), None)
    for schedule, message in [
        (Schedule(1, 1, 0.5, 0.6), "p + q > 1"),
        (Schedule(1, 1, 0.4, 0.4), "q <= p"),
        (Schedule(1, 0.01), "must exceed"),
        (Schedule(1, 0), "no penalty"),
        (Schedule(1, 1, floor=0.1), "ridge"),
    ]:
        assert not check(schedule).converges
        assert message in check(schedule).warnings[0]
    assert "is left" in check(Schedule(1, 0.01, offset=100), 50).warnings[0]


@given(st.integers(1, 7), st.integers(1, 7), st.sampled_from([0, 0.3, 1]), st.integers(0, 99))
def test_the_compiled_loop_is_the_update_rule(rows, columns, product, seed):
    rng = np.random.default_rng(seed)
    a, b, x = (rng.standard_normal(shape) for shape in ((rows, columns), rows, columns))
    step = 0.5 / np.linalg.norm(a, 2) ** 2
    tuning = Tuning(step=step, strength=product / step, offset=3)
    found = solve(System(a, b, 1), methods.reg_sgd, steps=40, start=x, tuning=tuning)
    for k in range(1, 41):
        u = (k + 3) / 4
        x = x - step * u ** (-2 / 3) * (a.T @ (a @ x - b) + product / step * u ** (-1 / 3) * x)
    assert np.allclose(found.x, x)
    assert (found.status, found.steps) == ("budget exhausted", 40)


def test_a_constant_penalty_gives_the_ridge_solution():
    tuning = Tuning(strength=0.5, step=0.3, q=0)
    found = solve(System([[1, 1]], [1]), methods.constant, start=[5, -3], tuning=tuning, steps=300)
    assert found.x == pytest.approx(1 / 2.5)


def test_the_equations_source_is_found_from_a_random_start():
    matrix, errors = problems.ode_matrix(), []
    for rng in map(np.random.default_rng, range(5)):
        least = np.linalg.pinv(matrix) @ (data := matrix @ problems.ode_source(rng))
        start = on_sphere(255, norm(least), rng)
        found = solve(System(matrix, data, 4), methods.reg_sgd, steps=50_000, start=start)
        errors.append(norm(found.x - least) / norm(least))
    assert np.mean(errors) <= 0.15


def test_only_the_penalty_removes_the_starts_null_space_part():
    start = on_sphere(1024, norm(LEAST), np.random.default_rng(0))
    ours, plain = (solve(CT, method, start=start) for method in (methods.reg_sgd, methods.sgd))
    assert norm(ours.x - LEAST) <= min(0.15 * norm(LEAST), norm(plain.x - LEAST) / 4)
    null = [x - problems.least_norm(RADON, x) for x in (start, ours.x)]
    assert np.allclose(null[1], ours.schedule.shrinkage(20_000) * null[0], atol=1e-5)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_nears_the_solution_and_repeats(name):
    runs = [solve(CT, load_function(METHODS[name].target), steps=200) for _ in range(2)]
    assert norm(runs[0].x - LEAST) < 0.45 * norm(LEAST)
    assert np.array_equal(runs[0].x, runs[1].x)
    assert runs[0].status == ("direct" if name == "back_projection" else "budget exhausted")
    if name != "kaczmarz":
        free = System(Projector(SCAN), CT.data, geometry=SCAN)
        found = solve(free, load_function(METHODS[name].target), steps=200)
        assert norm(found.x - LEAST) < 0.45 * norm(LEAST)


def test_the_operators_have_their_known_properties():
    assert (RADON.shape, np.linalg.matrix_rank(RADON.toarray())) == ((384, 1024), 383)
    assert System(SCAN.matrix(corners=True), CT.data).smoothness == pytest.approx(342.34, rel=2e-4)
    assert np.allclose(LEAST, np.linalg.lstsq(RADON.toarray(), RADON @ HEAD)[0], atol=1e-8)
    wave = np.sin(np.pi * np.arange(1, 256) / 256)
    assert np.allclose(problems.ode_matrix() @ wave, wave[1::4] / (1 + np.pi**2), atol=1.2e-6)


def test_lsqr_is_scipys():
    theirs = linalg.lsqr(RADON, RADON @ HEAD, atol=0, btol=0, iter_lim=8)[0]
    assert np.allclose(solve(CT, baselines.lsqr, steps=8).x, theirs, atol=1e-9)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 4), st.integers(0, 99))
def test_lsqr_gives_the_pseudo_inverse_whatever_the_rank(rows, columns, rank, seed):
    rng = np.random.default_rng(seed)
    a = rng.standard_normal((rows, rank)) @ rng.standard_normal((rank, columns))
    a[1::3], b = 0, rng.standard_normal(rows) * (seed > 5)
    found = solve(System(a, b), baselines.lsqr)
    assert found.status == "converged"
    assert np.allclose(found.x, np.linalg.pinv(a, 1e-12) @ b)


@pytest.mark.parametrize("name", ["ash219", "lp_e226", "lp_share1b"])
def test_public_matrices(public_data, name):
    matrix = read_matrix(public_data / f"transport/{name}.mtx")
    data = matrix @ np.ones(matrix.shape[1])
    found, least = (
        solve(System(matrix, data), baselines.lsqr),
        np.linalg.pinv(matrix.toarray()) @ data,
    )
    assert (sparse.issparse(matrix), found.status) == (True, "converged")
    assert norm(found.x - least) < 1e-6 * norm(least)
    assert norm(problems.least_norm(matrix, np.ones(len(least))) - least) < 1e-6 * norm(least)


@pytest.mark.parametrize("method", [methods.reg_sgd, baselines.lsqr])
def test_noisy_data_is_not_fitted_to_the_end(method):
    matrix = problems.even_scan(32, 30).matrix()
    data = matrix @ HEAD + on_sphere(960, 0.05 * norm(matrix @ HEAD), np.random.default_rng(0))
    system = System(matrix, data, 30)
    told, untold = solve(system, method, noise=0.05), solve_validated(system, method)
    assert (told.status, untold.status) == ("noise level reached", "stopped by held-out rows")
    assert 0.04 < told.residual <= 0.0525
    assert max(norm(run.x - HEAD) for run in (told, untold)) < 0.35 * norm(HEAD)


def test_divergence_and_bad_arrays_are_named():
    found = solve(CT, methods.reg_sgd, tuning=Tuning(step=1))
    assert (found.status, np.isfinite(found.x).all()) == ("diverged", True)
    for matrix, data, message in [
        (np.ones((3, 2)), np.ones(2), "do not match"),
        (np.ones((2, 2)) * 1j, np.ones(2), "real"),
        (np.ones((2, 2)), [1, np.nan], "finite"),
        (np.zeros((2, 2)), np.ones(2), "zeros"),
    ]:
        with pytest.raises(InputError, match=message):
            System(matrix, data)


def test_the_papers_largest_scan_takes_two_steps():
    matrix = problems.even_scan(128, 32).matrix()
    system = System(matrix, matrix @ shepp_logan(128).ravel(), 2)
    assert solve(system, methods.reg_sgd, steps=2, gradient_noise=0.5).residual < 0.5


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_torch_optimiser(device):
    def train(make, steps=50):
        x = torch.tensor([2.0, -0.5], dtype=torch.float64, device=device, requires_grad=True)
        optimiser = make([x])
        for step in range(steps):
            if step == 20:
                saved, optimiser = copy.deepcopy(optimiser.state_dict()), make([x])
                optimiser.load_state_dict(saved)
            optimiser.zero_grad()
            ((x.sum() - 1) ** 2 / 2).backward()
            optimiser.step()
        return x.tolist()

    for decay in (0, 0.3):
        ours = train(lambda p, decay=decay: RegSGD(p, 0.1, decay, p=0, q=0))
        assert ours == pytest.approx(
            train(lambda p, d=decay: torch.optim.SGD(p, 0.1, weight_decay=d))
        )
    tuning = Tuning(step=0.3, strength=0.2, offset=100)
    arrays = solve(System([[1, 1]], [1]), methods.reg_sgd, start=[2, -0.5], tuning=tuning, steps=50)
    assert train(lambda p: RegSGD(p, 0.3, 0.2)) == pytest.approx(arrays.x)
    with pytest.warns(UserWarning, match="q <= p"):
        train(lambda p: RegSGD(p, 0.3, 0.2, p=0.4, q=0.3), 1)


@pytest.mark.parametrize("first", [1, 800, 1975])
def test_lsqr_fits_a_cubic_in_years(first):
    years = first + np.arange(40.0)
    cubic = np.poly([first + 3, first + 18, first + 33]) / 500
    found = solve(System(np.vander(years, 4), np.polyval(cubic, years)), baselines.lsqr)
    assert found.status == "converged"
    assert found.x == pytest.approx(cubic, rel=1e-5)


def test_lsqr_keeps_the_least_norm_where_uneven_columns_repeat():
    matrix = np.random.default_rng(0).normal(size=(12, 2)) @ [[1, 1e4, 0], [0, 0, 1]]
    found = solve(System(matrix, matrix @ np.ones(3)), baselines.lsqr)
    assert found.status == "converged"
    assert found.x == pytest.approx(np.linalg.pinv(matrix) @ matrix @ np.ones(3))
