"""The pitch at which a flat layout repeats, whether or not its file has arrays."""

import numpy as np

from optatlas.lithography.shapes import Shapes

_CANDIDATES, _NEIGHBOURS, _LEAST_SHARE = 8, 4, 0.5


def find_period(shapes: Shapes, axis: int) -> int | None:
    """The shortest shift along ``axis`` that takes most corners onto others, if there is one."""
    along, across = (shapes.points - shapes.bounds[0]).T[[axis, 1 - axis]]
    signs, lengths = shapes.corners.signs, shapes.lengths
    order = np.lexsort((along, *(traits := (across, signs, lengths, lengths[shapes.before]))))
    row = np.r_[0, np.diff(np.stack(traits)[:, order]).any(0).cumsum()]
    # Each row of like corners has one vote, or a grating inside a cell would outvote the cell.
    weights, places = 1 / np.bincount(row)[row], along[order]
    shifts, votes = [], []
    for ahead in range(1, _NEIGHBOURS + 1):
        same = row[ahead:] == row[:-ahead]
        shifts.append((places[ahead:] - places[:-ahead])[same])
        votes.append(weights[ahead:][same])
    values, which = np.unique(np.concatenate(shifts), return_inverse=True)
    best = values[np.argsort(-np.bincount(which, np.concatenate(votes)))[:_CANDIDATES]]
    codes = np.sort((2 * across + (signs > 0)) * 2 * (along.max() + 1) + along)
    shares = {}
    for shift in sorted(best[best > 0].tolist()):
        ahead_is = codes[codes.searchsorted(codes + shift) % len(codes)] == codes + shift
        behind_is = codes[codes.searchsorted(codes - shift)] == codes - shift
        shares[shift] = (ahead_is | behind_is).mean()
    enough = max([_LEAST_SHARE, *(share - 0.002 for share in shares.values())])
    return next((shift for shift, share in shares.items() if share >= enough), None)
