"""The compiled inner loop of bundle search: improving each offer in turn, given the others."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from optatlas.auctions.buyers import XorBuyers

_REACH = 6.0
"""A choice this many temperatures from indifference counts as certain."""
_FACTORS = np.array([1, 0.97, 1.03])
"""The changes of price that are tried with each flip."""
_CAUTION = 2.0
"""A flip must gain this many standard errors, or the search learns the sample's noise."""
_FLIPS = 3


class Bids(NamedTuple):
    """XOR buyers, with each bid's items as bits."""

    words: np.ndarray
    values: np.ndarray
    starts: np.ndarray
    best: np.ndarray


def pack(bundles: np.ndarray) -> np.ndarray:
    """[k, m] booleans as [k, ⌈m / 64⌉] words."""
    padded = np.pad(bundles, ((0, 0), (0, -bundles.shape[1] % 64)))
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


def unpack(words: np.ndarray, items: int) -> np.ndarray:
    """The inverse of :func:`pack`."""
    return np.unpackbits(words.view(np.uint8), axis=1, count=items, bitorder="little").astype(bool)


def pack_buyers(buyers: XorBuyers) -> Bids:
    """Prepare buyers for :func:`sweep`."""
    return Bids(pack(buyers.bundles), buyers.values, buyers.starts, buyers.best_values())


@njit(cache=True, inline="always")
def _has(words: np.ndarray, row: int, item: int) -> bool:
    return (words[row, item >> 6] >> np.uint64(item & 63)) & np.uint64(1) != 0


@njit(cache=True, inline="always")
def _lacking(words: np.ndarray, bid: int, offers: np.ndarray, k: int) -> int:
    """The one item of the bid that offer k lacks; -1 if it lacks none, and -2 if several."""
    item = -1
    for w in range(words.shape[1]):
        bits = words[bid, w] & ~offers[k, w]
        if bits:
            if item >= 0 or bits & (bits - np.uint64(1)):
                return -2
            item = 64 * w + math.frexp(float(bits))[1] - 1
    return item


@njit(cache=True)
def _offer_values(bids: Bids, offers: np.ndarray, k: int, out: np.ndarray) -> None:
    words, values, starts = bids.words, bids.values, bids.starts
    for i in range(len(out)):
        worth = 0.0
        for bid in range(starts[i], starts[i + 1]):
            lacking = np.uint64(0)
            for w in range(words.shape[1]):
                lacking |= words[bid, w] & ~offers[k, w]
            worth = max(worth, values[bid] * (lacking == 0))
        out[i, k] = worth


@njit(cache=True)
def _rank(
    worth: np.ndarray, prices: np.ndarray, i: int, top: np.ndarray, utility: np.ndarray
) -> None:
    """Buyer i's two best offers and their utilities; -1 is buying nothing."""
    first, second, high, low = -1, -1, 0.0, 0.0
    for k in range(len(prices)):
        net = worth[i, k] - prices[k]
        if net > high:
            first, second, high, low = k, first, net, high
        elif net > low:
            second, low = k, net
    top[i, 0], top[i, 1], utility[i, 0], utility[i, 1] = first, second, high, low


@njit(cache=True, inline="always")
def _gain(value: float, price: float, rival: float, paid: float, sharpness: float) -> float:
    """What an offer adds to a buyer's payment, given the utility and price of its next best."""
    logit = sharpness * (value - price - rival)
    if value == 0 or logit < -_REACH:
        return 0.0
    return (price - paid) / (1 + math.exp(-logit)) if logit < _REACH else price - paid


@njit(cache=True)
def _after_flips(
    bids: Bids, i: int, offers: np.ndarray, k: int, floor: float, out: np.ndarray
) -> float:
    """Buyer i's value of offer k, and in ``out`` its value after flipping each item.

    Bids under ``floor`` are ignored. Returns -1 if no bid is within one item of fitting.
    """
    words, values = bids.words, bids.values
    value = -1.0
    for bid in range(bids.starts[i], bids.starts[i + 1]):
        lacks = _lacking(words, bid, offers, k) if values[bid] >= floor else -2
        if lacks == -2:
            continue
        if value < 0:
            value, out[:] = 0.0, 0.0
        if lacks >= 0:
            out[lacks] = max(out[lacks], values[bid])
            continue
        value = max(value, values[bid])
        for item in range(len(out)):  # it still fits after any flip but of its own items
            if not _has(words, bid, item):
                out[item] = max(out[item], values[bid])
    return value


@njit(cache=True)
def _best_move(
    bids: Bids,
    offers: np.ndarray,
    prices: np.ndarray,
    items: int,
    k: int,
    top: np.ndarray,
    utility: np.ndarray,
    sharpness: float,
) -> tuple[int, float]:
    """The item to flip in offer k, or -1 for none, and its new price."""
    asked, flipped = prices[k] * _FACTORS, np.empty(items)
    base = np.zeros(len(asked))
    gains, squares = np.zeros((items, len(asked))), np.zeros((items, len(asked)))
    lowest = asked.min() - _REACH / sharpness
    for i in range(len(top)):
        other = int(top[i, 0] == k)
        rival, paid = utility[i, other], prices[top[i, other]] if top[i, other] >= 0 else 0.0
        if bids.best[i] < lowest + rival:
            continue
        value = _after_flips(bids, i, offers, k, lowest + rival, flipped)
        for f in range(len(asked) if value >= 0 else 0):
            now = _gain(value, asked[f], rival, paid, sharpness)
            base[f] += now
            for item in range(items):
                if flipped[item] != value:
                    change = _gain(flipped[item], asked[f], rival, paid, sharpness) - now
                    gains[item, f] += change
                    squares[item, f] += change * change
    scores = base + gains - _CAUTION * np.sqrt(squares)
    item, f = divmod(int(scores.argmax()), len(asked))
    return (item, asked[f]) if scores[item, f] > base.max() else (-1, asked[base.argmax()])


@njit(cache=True)
def sweep(
    bids: Bids,
    offers: np.ndarray,
    prices: np.ndarray,
    items: int,
    order: np.ndarray,
    sharpness: float,
) -> None:
    """Improve the packed ``offers`` and their ``prices`` in place, one at a time in ``order``."""
    n = len(bids.best)
    worth, top, utility = np.empty((n, len(prices))), np.empty((n, 2), np.int64), np.empty((n, 2))
    for k in range(len(prices)):
        _offer_values(bids, offers, k, worth)
    for i in range(n):
        _rank(worth, prices, i, top, utility)
    for k in order:
        for _ in range(_FLIPS):
            item, prices[k] = _best_move(bids, offers, prices, items, k, top, utility, sharpness)
            if item >= 0:
                offers[k, item >> 6] ^= np.uint64(1) << np.uint64(item & 63)
                _offer_values(bids, offers, k, worth)
            for i in range(n):
                if top[i, 0] == k or top[i, 1] == k or worth[i, k] - prices[k] > utility[i, 1]:
                    _rank(worth, prices, i, top, utility)
            if item < 0:
                break
