"""Statistics of the real CATS program, to hold the generators against.

They were measured with CATS 2.2, dominated bids kept, on 10,000 buyers or more a row.
"""

import numpy as np

from optatlas.auctions.buyers import XorBuyers
from optatlas.auctions.generators import generate_buyers
from optatlas.auctions.grand_bundle import best_price
from optatlas.auctions.settings import Market

STATISTICS = (
    "main bundle size",
    "bids a buyer",
    "share with one bid",
    "W",
    "grand bundle",
    "W, 2+ bids",
    "grand bundle, 2+ bids",
)
CATS = {
    ("regions", "uniform", 10): (5.96, 2.34, 0.459, 345, 181, 368, 192),
    ("regions", "uniform", 50): (9.79, 4.60, 0.147, 687, 272, 784, 316),
    ("regions", "uniform", 100): (10.08, 4.72, 0.128, 738, 280, 834, 322),
    ("regions", "uniform", 150): (9.80, 4.63, 0.150, 727, 278, 841, 328),
    ("regions", "normal", 10): (5.98, 2.44, 0.453, 348, 181, 368, 190),
    ("regions", "normal", 50): (9.89, 4.67, 0.137, 677, 264, 765, 304),
    ("regions", "normal", 100): (10.23, 4.75, 0.118, 715, 271, 801, 307),
    ("regions", "normal", 150): (9.72, 4.61, 0.150, 674, 259, 780, 305),
    ("arbitrary", "uniform", 10): (6.56, 2.67, 0.510, 385, 207, 350, 180),
    ("arbitrary", "uniform", 50): (9.90, 4.77, 0.118, 750, 299, 824, 334),
    ("arbitrary", "uniform", 100): (10.07, 4.78, 0.115, 803, 306, 898, 346),
    ("arbitrary", "uniform", 150): (9.89, 4.77, 0.117, 801, 304, 897, 344),
    ("arbitrary", "normal", 10): (6.55, 2.76, 0.516, 381, 207, 344, 173),
    ("arbitrary", "normal", 50): (9.91, 4.72, 0.126, 717, 286, 795, 323),
    ("arbitrary", "normal", 100): (9.98, 4.72, 0.121, 744, 286, 836, 325),
    ("arbitrary", "normal", 150): (10.04, 4.73, 0.117, 748, 284, 838, 321),
}


def generator_statistics(row: tuple[str, str, int], seed: int = 0) -> np.ndarray:
    """The statistics of 400 generated markets like those of a row of ``CATS``."""
    each = 85 if row[2] == 10 else 45
    keys = dict(zip(("distribution", "private", "items"), row, strict=True))
    market = Market(buyers=400 * each, buyers_per_market=each, min_bids=1).replace(**keys)
    buyers = generate_buyers(market, seed)
    assert isinstance(buyers, XorBuyers)
    best, counts = buyers.best_values(), buyers.counts
    figures = [
        buyers.bundles[buyers.starts[:-1]].sum(1).mean(),
        counts.mean(),
        np.mean(counts == 1),
    ]
    for values in (best, best[counts > 1]):
        figures += [values.mean(), best_price(values)[1]]
    return np.array(figures)


def misfit(row: tuple[str, str, int], found: np.ndarray) -> np.ndarray:
    """Each statistic's difference from CATS, in tolerances: 0.4 items, 0.15 bids, 0.02 in the
    share and 5% in money."""
    real = np.array(CATS[row])
    return (found - real) / np.concatenate([[0.4, 0.15, 0.02], 0.05 * real[3:]])
