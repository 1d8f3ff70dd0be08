import itertools
import math

import numpy as np
import pytest
import torch
from scipy.optimize import linprog

from optatlas.auctions.batches import Sampler, fused_values
from optatlas.auctions.bid_files import read_bids
from optatlas.auctions.buyers import AdditiveBuyers
from optatlas.auctions.cats_figures import generator_statistics, misfit
from optatlas.auctions.exact import optimal_menu
from optatlas.auctions.generators import generate_buyers
from optatlas.auctions.grand_bundle import best_price
from optatlas.auctions.menus import Menu
from optatlas.auctions.settings import Market

SETS_OF_TWO = np.array([[1, 0], [0, 1], [1, 1]], bool)


def uniform_grid(items, side):
    axis = (np.arange(side) + 0.5) / side
    points = np.array(list(itertools.product(axis, repeat=items)))
    return AdditiveBuyers(tuple("abc"[:items]), points)


def test_myerson_price():
    assert best_price(uniform_grid(1, 2000).best_values()) == pytest.approx((0.5, 0.25), abs=1e-3)


def test_manelli_vincent_menu():
    buyers = uniform_grid(2, 600)
    menu = Menu.of_bundles(buyers.items, SETS_OF_TWO, [2 / 3, 2 / 3, (4 - math.sqrt(2)) / 3])
    assert menu.revenue(buyers) == pytest.approx((12 + 2 * math.sqrt(2)) / 27, abs=1e-3)
    assert best_price(buyers.best_values())[1] == pytest.approx((2 / 3) ** 1.5, abs=1e-3)


@pytest.mark.parametrize(
    ("first", "second", "chances", "revenue"),
    [
        ([1, 2], [1, 2], [1 / 2] * 2, 9 / 4),
        ([0, 1, 2], [0, 1, 2], [1 / 3] * 3, 13 / 9),
        ([1, 2], [1, 3], [1 / 2] * 2, 21 / 8),
        ([1, 2, 4], [1, 2, 4], [1 / 6, 1 / 2, 1 / 3], 61 / 18),
    ],
)
def test_optimum_for_two_discrete_items(first, second, chances, revenue):
    buyers = AdditiveBuyers(("a", "b"), np.array(list(itertools.product(first, second)), float))
    weights = np.outer(chances, chances).ravel()
    optimum = optimal_menu(buyers, weights=weights)
    assert optimum.bound == pytest.approx(revenue)
    assert optimum.menu.sell(buyers).payments @ weights == pytest.approx(revenue, rel=1e-4)


def test_own_bids_give_the_optimum_over_all_bundles():
    buyers = generate_buyers(Market(distribution="arbitrary", items=5, buyers=10), 1)
    worth = buyers.value_of(np.array(list(itertools.product([False, True], repeat=5))))
    n, sets = worth.shape
    rows = []
    for i, j in itertools.product(range(n), range(-1, n)):  # -1 is walking away
        row = np.zeros((n, sets + 1))
        row[i] -= [*worth[i], -1]
        row[j] += np.array([*worth[i], -1]) * (j >= 0)
        rows.append(row.ravel())
    cost, one = np.tile([0] * sets + [-1 / n], n), np.kron(np.eye(n), [1] * sets + [0])
    full = linprog(cost, np.array(rows), np.zeros(len(rows)), one, np.ones(n))
    assert optimal_menu(buyers).bound == pytest.approx(-full.fun)


def test_exact_optima_of_a_real_file(public_data):
    buyers = read_bids(public_data / "auctions/regions-npv-16-default.txt").buyers
    for lotteries, revenue in ((True, 374.2152), (False, 370.5585)):
        optimum = optimal_menu(buyers, lotteries=lotteries)
        assert optimum.bound == pytest.approx(revenue, abs=1e-3)
        assert optimum.menu.revenue(buyers) == pytest.approx(revenue, abs=1e-2)
        assert optimum.menu.has_lotteries == lotteries


# The standard benchmark checks all sixteen rows.
@pytest.mark.parametrize("row", [("regions", "uniform", 50), ("arbitrary", "normal", 10)])
def test_generators_match_cats(row):
    assert np.abs(misfit(row, generator_statistics(row))).max() <= 1


def test_every_way_to_value_bundles_agrees_with_the_definition():
    buyers = generate_buyers(Market(items=70, buyers=20, min_bids=1), 3)
    bundles = np.random.default_rng(0).random((300, 70)) < np.linspace(0, 1, 300)[:, None]

    def defined(bids, values):
        fits = [[(bid <= bundle).all() for bid in bids] for bundle in bundles]
        return (np.array(fits) * values).max(axis=1)

    parts = (np.split(x, buyers.starts[1:-1]) for x in (buyers.bundles, buyers.values))
    expected = np.array([defined(*own) for own in zip(*parts, strict=True)])
    assert np.array_equal(buyers.value_of(bundles), expected)
    assert np.array_equal(buyers.value_of_own(np.tile(bundles, (20, 1, 1))), expected)

    batch = Sampler(buyers, 1, "cpu").draw(16, torch.Generator().manual_seed(0))
    padded = [defined(*own) for own in zip(batch.bids.numpy(), batch.values.numpy(), strict=True)]
    offered = torch.tensor(bundles).float()
    assert np.array_equal(batch.worth(offered), padded)
    np.testing.assert_allclose(fused_values(batch.bids, batch.values, offered), padded, rtol=1e-5)
