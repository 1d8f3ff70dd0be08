import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.transport.cells import Cells
from optatlas.transport.instances import Spike, generate, line_potentials
from optatlas.transport.newton import exact_masses, newton
from optatlas.transport.pot_peers import emd, load_pot, pot_default, pot_tuned
from optatlas.transport.preconditioned_sgd import preconditioned_sgd
from optatlas.transport.projected_sgd import iterates, projected_sgd
from optatlas.transport.quality import Reference, assess, mass_error
from optatlas.transport.semidiscrete import Effort, Problem, Unsuited
from optatlas.transport.settings import Instance
from optatlas.transport.sources import (
    Ball,
    Box,
    Gaussian,
    Image,
    Mixture,
    Sampler,
    Samples,
    Stream,
    Student,
)
from optatlas.transport.tuned_sgd import tuned_sgd

SGD = [tuned_sgd, preconditioned_sgd, projected_sgd]
UNIT, SQUARE = Box([0], [1]), Box([0, 0], [1, 1])


@pytest.mark.parametrize("solver", [*SGD, emd, pot_default])
def test_two_sites_on_a_line(solver):
    problem = Problem(UNIT, [0, 1], [1, 3])
    g = solver(problem, Effort(2**15)).potentials
    assert g[1] - g[0] == pytest.approx(1 / 2, abs=0.015)
    assert assess(problem, g, 2**16).cost == pytest.approx(7 / 48, abs=0.006)


def test_even_sites_and_a_symmetric_gaussian():
    even = Problem(UNIT, np.arange(1, 9) / 8)
    g = line_potentials(UNIT, even.sites, even.weights, 2)
    np.testing.assert_allclose(np.diff(g), 1 / 64)
    assert assess(even, g).cost == pytest.approx(1 / (3 * 64), rel=0.01)
    symmetric = Problem(Gaussian([0]), [-1, 1])
    g = tuned_sgd(symmetric, Effort(2**15)).potentials
    quality = assess(symmetric, g)
    assert np.abs(g).max() < 0.005
    assert quality.cost == pytest.approx(0.40423, abs=4 * quality.cost_error)
    np.testing.assert_allclose(quality.centroids[:, 0], [-0.7979, 0.7979], atol=0.01)


@pytest.mark.parametrize("law", [UNIT, Spike([0], [1]), Gaussian([0]), Student([0])])
@pytest.mark.parametrize("power", [1.5, 2, 3])
def test_the_line_formula_gives_the_weights_and_lies_in_the_box(law, power):
    problem = Problem(law, [-0.5, 0.1, 0.3, 2], [1, 4, 2, 3], power)
    g = line_potentials(law, problem.sites, problem.weights, power)
    assert mass_error(problem, g, 2**14, 0) < 1e-3
    assert np.ptp(g) <= problem.projection_radius()


def test_on_a_grid_newton_finds_the_sum_of_line_potentials():
    xs, ys = np.array([[-1.0], [0.4], [0.5]]), np.array([[0.0], [3.0]])
    a, b = np.array([0.2, 0.5, 0.3]), np.array([0.9, 0.1])
    sites = [[x, y] for (x,) in xs for (y,) in ys]
    sums = line_potentials(UNIT, xs, a, 2)[:, None] + line_potentials(Box([2], [5]), ys, b, 2)
    found = newton(Problem(Box([0, 2], [1, 5]), sites, np.outer(a, b).ravel())).potentials
    np.testing.assert_allclose(found, sums.ravel(), atol=1e-10)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=12, unique=True),
    st.sampled_from([(1, 0), (1e3, 5e6), (1e-6, 0)]),
    st.integers(0, 99),
)
def test_newton_fills_lattice_sites_in_any_units(sites, units, seed):
    (scale, shift), weights = units, np.random.default_rng(seed).lognormal(size=len(sites))
    box = Box(np.full(2, shift), shift + scale * np.array([4, 9]))
    problem = Problem(box, shift + scale * np.array(sites), weights)
    g = newton(problem).potentials
    np.testing.assert_allclose(exact_masses(problem, g), problem.weights, atol=1e-9)
    scores = cdist(Stream(box, 2**12, 0)[0], problem.sites, "sqeuclidean") - g
    counted = np.bincount(scores.argmin(1), minlength=len(sites)) / 2**12
    np.testing.assert_allclose(counted, problem.weights, atol=0.006)


def test_pot_agrees_with_newton_and_with_our_cells():
    problem, answer = generate(Instance(sites=12))
    reference, points = Reference(problem, answer), SQUARE.draw(500, np.random.default_rng(0))
    assert reference.misassigned(emd(problem, Effort(2**17)).potentials) < 0.01
    assert reference.misassigned(pot_tuned(problem, Effort(2**16)).potentials) < 0.06
    theirs = load_pot().semidiscrete.semidiscrete_ot_map(problem.sites, points, answer)
    np.testing.assert_array_equal(problem.sites[problem.cells().assign(points, answer)], theirs)


def test_the_published_steps_are_pots_without_annealing():
    problem, _ = generate(Instance(sites=5))
    radius, rng = problem.projection_radius() / 20, np.random.default_rng(3)
    (ours,) = iterates(problem, [300], radius, 3)
    theirs = load_pot().semidiscrete.solve_semidiscrete(
        problem.sites,
        lambda count: SQUARE.draw(count, rng),
        max_iter=300,
        batch_size=1,
        lr0=radius,
        lr_exponent=0.75,
        decreasing_reg=False,
        max_cost=radius,
    )
    np.testing.assert_allclose(ours.average, theirs, atol=1e-12)
    assert np.abs(ours.unprojected - ours.average).max() > 1e-4


@pytest.mark.parametrize("solver", SGD)
def test_accuracy_does_not_depend_on_units(solver):
    wrong = []
    for scale in (1, 1000):
        problem, answer = generate(Instance(sites=20, scale=scale))
        found = solver(problem, Effort(2**16)).potentials
        wrong.append(Reference(problem, answer).misassigned(found))
    assert wrong[0] < (0.06 if solver is projected_sgd else 0.01)
    assert wrong[1] == pytest.approx(wrong[0], abs=0.002)


@pytest.mark.parametrize("solver", [tuned_sgd, preconditioned_sgd])
@pytest.mark.parametrize(
    "instance",
    [
        Instance(source="gaussian", dimension=10, sites=10, planted_samples=2**17),
        Instance(source="image", power=1.5, sites=10, planted_samples=2**17),
        Instance(source="ball", dimension=3, power=3, sites=10, planted_samples=2**17),
    ],
)
def test_planted_potentials_are_found(solver, instance):
    problem, answer = generate(instance)
    reference = Reference(problem, answer, 2**12)
    assert reference.misassigned(0 * answer) > 0.15
    assert reference.misassigned(solver(problem, Effort(2**15)).potentials) < 0.025


@pytest.mark.parametrize("solver", SGD)
def test_own_cost_own_sampler_and_one_site(solver):
    source = Sampler(lambda count, rng: rng.random((count, 1)), 1)
    problem = Problem(source, [0, 1], [1, 3], lambda x, y: 7 * cdist(x, y) ** 4)
    g = solver(problem, Effort(2**17)).potentials
    assert g[1] - g[0] == pytest.approx(7 * (0.75**4 - 0.25**4), rel=0.04)
    assert solver(Problem(SQUARE, [[5, 5]])).potentials == [0]


def test_a_tolerance_stops_the_run_when_it_is_met():
    problem = Problem(Gaussian([0, 0]), [[0, 0], [1, 0], [0, 3]], [1, 2, 3])
    solution = tuned_sgd(problem, Effort(2**24, tolerance=0.01))
    assert solution.samples < 2**17
    assert mass_error(problem, solution.potentials, 2**16, 0) < 0.012


@pytest.mark.parametrize("solver", SGD)
def test_a_resumed_run_ends_as_an_unbroken_one(solver, tmp_path):
    class Failing(Box):
        left = 10**9

        def transform(self, cube):
            if (left := self.left) == 0:
                raise KeyboardInterrupt
            self.left = left - 1
            return super().transform(cube)

    source = Failing([0, 0], [1, 1])
    problem, effort = Problem(source, np.random.default_rng(0).random((40, 2))), Effort(2**15)
    whole, source.left = solver(problem, effort).potentials, 2
    with checkpointing(tmp_path, every=0), pytest.raises(KeyboardInterrupt):
        solver(problem, effort)
    source.left = 10**9
    with checkpointing(tmp_path):
        np.testing.assert_array_equal(solver(problem, effort).potentials, whole)


@pytest.mark.parametrize("device", ["cpu:0", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("power", [2, 2.5])
def test_torch_assigns_as_the_cost_matrix_does(device, power):
    rng = np.random.default_rng(0)
    sites, points, g = rng.random((30, 3)), rng.random((400, 3)), 0.1 * rng.random(30)
    scores, cells = cdist(points, sites) ** power - g, Cells(sites, power, device=device)
    best, second, gap = cells.best_two(cells.lift(points), g)
    np.testing.assert_array_equal(np.c_[best, second], scores.argsort(1)[:, :2])
    np.testing.assert_allclose(gap, np.diff(np.sort(scores)[:, :2])[:, 0], atol=1e-12)
    np.testing.assert_array_equal(cells.assign(points, g), best)


@pytest.mark.parametrize("sobol", [True, False])
@pytest.mark.parametrize(
    ("law", "mean", "variance"),
    [
        (Ball([1, 2, 3], 2), [1, 2, 3], [0.8] * 3),
        (Student([0, 5], [1, 2], 10), [0, 5], [1.25, 5]),
        (Mixture([[0], [4]], 1, [3, 1]), [1], [4]),
        (Samples([[0, 0], [9, 9], [2, 4]], [1, 0, 1]), [1, 2], [1, 4]),
        (Image([[0, 1], [0, 0]], [0, 0], [4, 2]), [3, 1.5], [1 / 3, 1 / 12]),
    ],
)
def test_moments_of_the_laws(law, mean, variance, sobol):
    points = Stream(law, 2**14, 0, sobol=sobol)[1]
    np.testing.assert_allclose(points.mean(0), mean, atol=0.06)
    np.testing.assert_allclose(points.var(0), variance, rtol=0.06)


def test_bad_problems_are_refused():
    with pytest.raises(InputError, match="weight 1 is -2"):
        Problem(UNIT, [0, 1], [1, -2])
    with pytest.raises(InputError, match="row 1 has a missing"):
        Problem(UNIT, [0, np.nan])
    with pytest.raises(InputError, match="distinct"):
        Problem(UNIT, [0, 0])
    with pytest.raises(InputError, match=r"shape \(1024, 3\), not \(1024, 2\)"):
        Problem(Sampler(lambda count, rng: rng.random((count, 3)), 2), [[0, 0]])
    with pytest.raises(Unsuited, match="uniform box"):
        newton(Problem(Spike([0, 0], [1, 1]), [[0, 0], [1, 1]]))


@pytest.mark.parametrize("keys", [{"clustered": True}, {"dimension": 1, "source": "gaussian"}])
def test_preconditioning_parts_crowded_sites(keys):
    problem, _ = generate(Instance(**keys))
    found = preconditioned_sgd(problem, Effort(2**17)).potentials
    assert mass_error(problem, found, 2**15, 0) < 0.01
