"""Buyers from the ``regions`` and ``arbitrary`` distributions of CATS, and additive ones.

All buyers of a batch of markets grow their bundles together, one item a round.
"""

import math
from dataclasses import dataclass

import numpy as np

from optatlas.auctions.buyers import AdditiveBuyers, Buyers, XorBuyers
from optatlas.auctions.settings import Market
from optatlas.core.errors import InputError

_BATCH = 2000
_MAX_IDLE_ROUNDS = 200


@dataclass(frozen=True)
class _Markets:
    common: np.ndarray  # [markets, m]
    links: np.ndarray  # [markets, m, m]
    normal: np.ndarray  # [markets]: whether private values are normal
    lowest: np.ndarray  # [markets]: the lowest private value drawn so far


def generate_buyers(market: Market, seed: int = 0) -> Buyers:
    """Draw ``market.buyers`` buyers."""
    rng = np.random.default_rng(seed)
    if market.distribution == "additive":
        items = tuple(map(str, range(market.items)))
        return AdditiveBuyers(items, rng.random((market.buyers, market.items)))
    each = market.buyers_per_market
    only = _draw_markets(market, 1, rng) if each is None else None
    batches: list[XorBuyers] = []
    while (missing := market.buyers - sum(map(len, batches))) > 0:
        wanted = min(_BATCH, 2 * missing + 50)
        markets = only or _draw_markets(market, math.ceil(wanted / (each or 1)), rng)
        batches.append(_draw_buyers(market, markets, each or wanted, rng))
        if len(batches) >= 20 and not any(map(len, batches)):
            raise InputError("this market gives no buyer with two bids; set min_bids to 1")
    starts = np.cumsum(np.concatenate([[0], *(batch.counts for batch in batches)]))
    bundles = np.concatenate([batch.bundles for batch in batches])
    values = np.concatenate([batch.values for batch in batches])
    return XorBuyers(batches[0].items, values, bundles, starts).take(np.arange(market.buyers))


def _draw_markets(market: Market, count: int, rng: np.random.Generator) -> _Markets:
    m = market.items
    if market.distribution == "arbitrary":
        links = np.triu(rng.random((count, m, m), np.float32), 1)
    else:
        links = np.stack([_grid_links(market, rng) for _ in range(count)])
    normal = rng.random(count) < {"uniform": 0, "either": 0.5, "normal": 1}[market.private]
    common = rng.uniform(1, market.max_common, (count, m))
    return _Markets(common, links + links.transpose(0, 2, 1), normal, np.full(count, np.inf))


def _grid_links(market: Market, rng: np.random.Generator) -> np.ndarray:
    """The upper triangle of a square grid's links. Items beyond the square have none."""
    side = math.isqrt(market.items)
    node = np.arange(side * side).reshape(side, side)
    links = np.zeros((market.items, market.items), np.float32)
    while side > 1 and not (links.sum(0) + links.sum(1))[: side * side].all():
        diagonal = rng.random((side - 1, side - 1)) < market.diagonal
        falling = rng.random(diagonal.shape) < 0.5
        for first, second, kept in (
            (node[:, :-1], node[:, 1:], rng.random((side, side - 1)) < market.keep_edge),
            (node[:-1], node[1:], rng.random((side - 1, side)) < market.keep_edge),
            (node[:-1, :-1], node[1:, 1:], diagonal & falling),
            (node[:-1, 1:], node[1:, :-1], diagonal & ~falling),
        ):
            links[first[kept], second[kept]] = 1
    return links


def _pick(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column for each row, with these weights; -1 where all are zero."""
    totals = np.cumsum(weights, axis=1)
    drawn = rng.random(len(weights)) * totals[:, -1]
    return np.where(totals[:, -1] > 0, (totals > drawn[:, None]).argmax(axis=1), -1)


class _Growth:
    """Bundles that each start from one item."""

    def __init__(
        self,
        market: Market,
        links: np.ndarray,
        home: np.ndarray,
        interest: np.ndarray,
        first: np.ndarray,
    ) -> None:
        self.jump = market.jump if market.distribution == "regions" else 0.0
        self.links, self.home, self.interest = links, home, interest.astype(np.float32)
        self.bundles = first[:, None] == np.arange(market.items)
        self.sizes = np.ones(len(first), int)
        self.pull = links[home, first]

    def add(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Try to add one item to each of these bundles."""
        weights = self.interest[rows] * self.pull[rows]
        weights[rng.random(len(rows)) < self.jump] = 1
        items = _pick(weights * ~self.bundles[rows], rng)
        rows, items = rows[items >= 0], items[items >= 0]
        self.bundles[rows, items] = True
        self.sizes[rows] += 1
        self.pull[rows] += self.links[self.home[rows], items]


def _tastes(
    market: Market, markets: _Markets, each: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each buyer's private values and its interest in each item."""
    shape = (len(markets.common), each, market.items)
    normal = markets.normal[:, None, None]
    uniform = rng.uniform(-market.spread, market.spread, shape)
    private = np.where(normal, rng.normal(0, market.deviation, shape), uniform)
    lowest = np.minimum(np.minimum.accumulate(private.min(2), axis=1), markets.lowest[:, None])
    markets.lowest[:] = lowest[:, -1]
    interest = private - np.where(normal, lowest[:, :, None], -market.spread)
    return private.reshape(-1, market.items), interest.reshape(-1, market.items)


def _draw_buyers(
    market: Market, markets: _Markets, each: int, rng: np.random.Generator
) -> XorBuyers:
    private, interest = _tastes(market, markets, each, rng)
    home = np.repeat(np.arange(len(markets.common)), each)
    common = markets.common[home]

    def worth(growth: _Growth, buyers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        resale = (common[buyers] * growth.bundles).sum(1)
        own = (private[buyers] * growth.bundles).sum(1)
        return resale + own + growth.sizes ** (1 + market.additivity), resale

    everyone = rows = np.arange(len(home))
    main = _Growth(market, markets.links, home, interest, _pick(interest, rng).clip(0))
    while len(rows := rows[rng.random(len(rows)) <= market.grow]):
        main.add(rows, rng)
    main_value, main_resale = worth(main, everyone)

    owner, first = np.nonzero(main.bundles & (main_value > 0)[:, None])
    other = _Growth(market, markets.links, home[owner], interest[owner], first)
    for _ in range(market.items + _MAX_IDLE_ROUNDS):
        if not len(rows := np.flatnonzero(other.sizes < main.sizes[owner])):
            break
        other.add(rows, rng)
    value, resale = worth(other, owner)
    good = (other.sizes == main.sizes[owner]) & (other.bundles != main.bundles[owner]).any(1)
    good &= (value >= 0) & (value <= market.budget * main_value[owner])
    good &= resale >= market.resale * main_resale[owner]
    # Best first within each buyer. A repeated bundle has the same value, so it lies adjacent.
    rows = np.flatnonzero(good)
    rows = rows[np.lexsort((-value[rows], owner[rows]))]
    rows = rows[
        (np.diff(value[rows], prepend=np.nan) != 0) | (np.diff(owner[rows], prepend=-1) != 0)
    ]
    rows = rows[
        np.arange(len(rows)) - np.searchsorted(owner[rows], owner[rows]) < market.substitutes
    ]

    owners = np.concatenate([everyone, owner[rows]])
    order = np.argsort(owners, kind="stable")
    counts = np.bincount(owners)
    drawn = XorBuyers(
        tuple(map(str, range(market.items))),
        np.concatenate([main_value, value[rows]])[order],
        np.concatenate([main.bundles, other.bundles[rows]])[order],
        np.concatenate([[0], np.cumsum(counts)]),
    )
    return drawn.take(np.flatnonzero((main_value > 0) & (counts >= market.min_bids)))
