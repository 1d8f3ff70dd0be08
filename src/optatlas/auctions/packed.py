"""The values of bundles on a CPU, with 32 items to a word."""

import numba
import numpy as np


def packed_values(bids: np.ndarray, values: np.ndarray, bundles: np.ndarray) -> np.ndarray:
    """[n, k] what 0/1 bundles [k, m] are worth to buyers with bids [n, b, m] of values [n, b]."""
    lacking = np.ascontiguousarray(~_words(bundles).T)
    return _best_bids(_words(bids), np.ascontiguousarray(values), lacking)


def _words(sets: np.ndarray) -> np.ndarray:
    items = sets.shape[-1]
    bits = np.zeros((*sets.shape[:-1], -(-items // 32) * 32), bool)
    np.greater(sets, 0.5, out=bits[..., :items])
    return np.packbits(bits).view(np.uint32).reshape(*bits.shape[:-1], -1)


@numba.njit(cache=True)
def _best_bids(bids: np.ndarray, values: np.ndarray, lacking: np.ndarray) -> np.ndarray:
    count = lacking.shape[1]
    worth, missing = np.zeros((len(bids), count), values.dtype), np.zeros(count, np.uint32)
    for buyer, bid in np.ndindex(values.shape):
        value, best = values[buyer, bid], worth[buyer]
        if value <= 0:
            continue
        missing[:] = 0
        for word, wanted in enumerate(bids[buyer, bid]):
            row = lacking[word]
            for k in range(count if wanted else 0):
                missing[k] |= wanted & row[k]
        for k in range(count):
            best[k] = value if (missing[k] == 0) & (value > best[k]) else best[k]
    return worth
