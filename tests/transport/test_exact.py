"""The exact solvers, against linear programs, counted points and known distances."""

import numpy as np
import pytest
from matplotlib.path import Path
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from optatlas.core.errors import InputError
from optatlas.transport import simplex as network
from optatlas.transport.newton import newton
from optatlas.transport.quality import assess
from optatlas.transport.regions import outlines
from optatlas.transport.semidiscrete import Effort, Problem
from optatlas.transport.sources import Box, Image, Samples
from optatlas.transport.sphere import RADIUS, GreatCircle
from optatlas.transport.tuned_sgd import tuned_sgd

SQUARE = Box([0, 0], [1, 1])


def midpoints(side, dimension):
    axis = (np.arange(side) + 0.5) / side
    return np.stack(np.meshgrid(*[axis] * dimension), axis=-1).reshape(-1, dimension)


def least_cost(costs, masses, limits):
    """By HiGHS, on every pair that is allowed."""
    rows, sites = np.nonzero(np.isfinite(costs))
    ones, arcs = np.ones(len(rows)), np.arange(len(rows))
    takes, sends = (sparse.coo_array((ones, (ends, arcs))) for ends in (sites, rows))
    return linprog(costs[rows, sites], takes, limits, sends, masses).fun


def within(reach, ban):
    return lambda x, y: np.where((c := cdist(x, y, "sqeuclidean")) > reach, ban, c)


@pytest.mark.parametrize("room", [1, 1.3])
@pytest.mark.parametrize("kind", ["square", "image", "cube"])
def test_newtons_cells_hold_their_share_of_a_fine_grid(kind, room):
    rng = np.random.default_rng(0)
    grid = midpoints(64, 3) if kind == "cube" else midpoints(480, 2)
    source, mass = Box(*np.outer([0, 1], np.ones(grid.shape[1]))), np.ones(len(grid))
    if kind == "image":
        pixels = rng.random((6, 8)) * (rng.random((6, 8)) > 0.3)
        source, mass = Image(pixels, [0, 0], [1, 1]), np.kron(pixels[::-1], np.ones((80, 60)))
    sites, weights = rng.random((20, grid.shape[1])), rng.uniform(0.5, 2, 20)
    problem = Problem(source, sites, weights, demand=weights.sum() / room)
    found, mass = newton(problem), mass.ravel() / mass.sum()
    costs, g = cdist(grid, sites, "sqeuclidean"), found.potentials
    site = (costs - g).argmin(axis=1)
    counted, quality = np.bincount(site, mass, 20), assess(problem, g)
    assert found.exact
    np.testing.assert_allclose(quality.masses, counted, atol=4e-4)
    assert quality.cost == pytest.approx(mass @ costs[np.arange(len(grid)), site], rel=2e-3)
    # The conditions of an optimum: none is over its limit, and only the cheapest have room.
    spare = room * weights / weights.sum() - quality.masses
    assert spare.min() > -1e-9
    assert spare[g < g.max() - 1e-9].max() < 1e-9


@pytest.mark.parametrize("pruned", [False, True])
@pytest.mark.parametrize("room", [1, 1.2])
@pytest.mark.parametrize("ban", [None, 1e6, 1e32, np.inf])
def test_the_simplex_finds_the_linear_programs_optimum(ban, room, pruned, monkeypatch):
    if pruned:
        monkeypatch.setattr(network, "ALL_PAIRS", 500)
    rng = np.random.default_rng(1)
    points, sites = rng.random((200, 2)), rng.random((20, 2))
    source, weights = Samples(points, rng.uniform(1, 3, 200)), rng.uniform(1, 2, 20)
    cost = within(0.2, ban) if ban else 2
    problem = Problem(source, sites, weights, cost, demand=weights.sum() / room)
    found, limits = network.simplex(problem), room * weights / weights.sum()
    costs, plan = within(0.2 if ban else 9, np.inf)(points, sites), found.plan
    assert found.exact
    np.testing.assert_allclose(plan.sum(axis=1), source.weights, atol=1e-12)
    assert (plan.sum(axis=0) <= limits + 1e-12).all()
    best = least_cost(costs, source.weights, limits)
    assert plan.data @ costs[plan.row, plan.col] == pytest.approx(best, rel=1e-8)
    whole = np.bincount(plan.row)[plan.row] == 1
    np.testing.assert_array_equal(
        (costs - found.potentials).argmin(axis=1)[plan.row[whole]], plan.col[whole]
    )


def test_demand_that_cannot_be_served_is_refused():
    near = Samples([[0, 0], [0.1, 0], [0.2, 0], [5, 0]])
    with pytest.raises(InputError, match="the bans leave 25% of the demand"):
        network.simplex(Problem(near, [[0, 0], [5, 0]], cost=within(1, np.inf)))
    with pytest.raises(InputError, match="can take 3 in all, and the demand is 4"):
        Problem(near, [[0, 0], [5, 0]], [1, 2], demand=4)


@pytest.mark.parametrize("ban", [1e32, np.inf])
def test_bans_that_do_not_bind_leave_sgds_answer_alone(ban):
    sites = [[0.2, 0.2], [0.2, 0.7], [0.8, 0.3], [0.7, 0.9]]
    free, banned = (Problem(SQUARE, sites, [2, 1, 2, 1], cost) for cost in (2, within(0.5, ban)))
    g = tuned_sgd(banned, Effort(2**15)).potentials
    np.testing.assert_allclose(g - g.mean(), newton(free).potentials, atol=0.005)


def test_great_circles_are_haversine_distances():
    places = np.random.default_rng(0).uniform([-90, -180], [90, 180], (30, 2))
    expected = RADIUS * haversine_distances(np.radians(places))
    np.testing.assert_allclose(GreatCircle(0)(places, places), expected, atol=1e-6)
    across = GreatCircle()(np.array([[179.5, 0]]), np.array([[-179.5, 0]]))
    assert across == pytest.approx(111.195, abs=1e-3)
    with pytest.raises(InputError, match="120 is no latitude"):
        Problem(SQUARE, [[0, 120], [1, 1]], cost=GreatCircle())


@pytest.mark.parametrize(("power", "wrong"), [(2, 0), (1, 0.003)])
def test_outlines_hold_the_points_of_their_cells(power, wrong):
    rng = np.random.default_rng(0)
    sites, g, points = rng.random((12, 2)), 0.05 * rng.random(12), rng.random((4000, 2))
    owner = (cdist(points, sites) ** power - g).argmin(axis=1)
    inside = [
        sum(Path(ring).contains_points(points) for polygon in cell for ring in polygon) % 2
        == (owner == site)
        for site, cell in enumerate(outlines(Problem(SQUARE, sites, cost=power), g))
    ]
    assert 1 - np.all(inside, axis=0).mean() <= wrong
