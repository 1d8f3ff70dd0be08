"""From a detector's readings to attenuation: dead detectors, counts, the level of air, stripes.

Sinograms here are [angles, detectors], and a reading that cannot be used is NaN.
"""

from pathlib import Path

import numpy as np
from scipy import ndimage

from optatlas.core.errors import InputError, listing
from optatlas.firstorder.inverse.scan_files import Stored

LEAST_TRANSMISSION, DIM = 1e-6, 0.05
FLAT, NOTICED, STRIPED = 0.03, 2e-3, 5.0


def filled(values: np.ndarray) -> np.ndarray:
    """Fill in missing readings from the detectors beside them, or else from the angles."""
    values = values.copy()
    for lines in (values, values.T):
        missing, places = np.isnan(lines), np.arange(lines.shape[1])
        for k in np.flatnonzero(missing.any(1) & ~missing.all(1)):
            lines[k] = np.interp(places, places[~missing[k]], lines[k, ~missing[k]])
    return values


def _range(values: np.ndarray) -> float:
    return float(np.ptp(np.quantile(values, [0.001, 0.999])))


def _noise(values: np.ndarray) -> float:
    """The deviation of one reading, from differences that neither stripes nor slopes enter."""
    return float(np.median(np.abs(np.diff(np.diff(values, axis=0), axis=1))) / (2 * 0.6745))


def stuck(values: np.ndarray) -> np.ndarray:
    """Which columns never change, where their neighbours show that they should.

    Air and a centred cylinder also give constant columns, but those join their neighbours
    smoothly, and do not lie between two that vary.
    """
    level = np.where(np.ptp(values, axis=0) == 0, values[0], np.nan)
    firsts = np.flatnonzero(np.append(True, level[1:] != level[:-1]))
    dead, width, jump = np.zeros(len(level), bool), len(level), np.ptp(values) / 2
    for first, stop in zip(firsts, [*firsts[1:], width], strict=True):
        if np.isnan(level[first]) or stop - first > max(1, width // 8):
            continue
        beside = [int(k) for k in (first - 1, stop) if 0 <= k < width]
        between = len(beside) == 2 and np.isnan(level[beside]).all()
        apart = np.abs(values[:, beside] - level[first])
        dead[first:stop] = apart.min() > jump or (between and np.median(apart) > jump / 10)
    return dead


def without_faults(values: np.ndarray, warnings: list[str]) -> np.ndarray:
    """Mark stuck detectors and blank projections as missing, and tell of all that is missing."""
    values = values.copy()
    if count := int(np.isnan(values).sum()):
        warnings.append(f"{count:,} readings are NaN or infinite, and are left out.")
    if (blank := np.ptp(filled(values), axis=1) == 0).any() and blank.mean() < 0.5:
        values[blank] = np.nan
        warnings.append(f"Blank projections are left out: {listing(np.flatnonzero(blank))}.")
    _leave_out(values, stuck(filled(values)), warnings)
    return values


def _leave_out(values: np.ndarray, dead: np.ndarray, warnings: list[str]) -> None:
    if (dead := dead & ~np.isnan(values).all(0)).any():
        values[:, dead] = np.nan
        warnings.append(f"Dead detectors are left out: {listing(np.flatnonzero(dead))}.")


def _edges(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outer detectors on each side."""
    width = max(2, values.shape[1] // 32)
    return values[:, :width], values[:, -width:]


def holds_counts(values: np.ndarray) -> bool:
    """In counts the air at the edges is brighter than the object."""
    whole = filled(values)
    return bool(np.median(_edges(whole)) > whole.mean() and np.quantile(whole, 0.01) >= 0)


def attenuation(path: Path, counts: np.ndarray, stored: Stored, warnings: list[str]) -> np.ndarray:
    """Minus the logarithm of the share that passed, by the flat and dark fields."""
    counts, dark = counts.copy(), 0.0 if stored.dark is None else stored.dark
    if (white := stored.white) is None:
        white = np.full(counts.shape[1], max(map(np.median, _edges(filled(counts)))))
    if any(np.size(field) not in (1, counts.shape[1]) for field in (white, dark)):
        raise InputError(f"{path}: the flat or dark field lies along the angles; set layout")
    beam = np.nan_to_num(white - dark, posinf=0, neginf=0)
    live = beam > DIM * ndimage.median_filter(beam, 21, mode="mirror").clip(0)
    if live.mean() < 0.5:
        raise InputError(
            f"{path}: the flat field is no brighter than the dark one; "
            "set counts=false if it holds attenuation"
        )
    _leave_out(counts, ~live, warnings)
    passed = (counts - dark) / np.where(live, beam, 1)
    if (passed < LEAST_TRANSMISSION).mean() > 0.5:
        raise InputError(
            f"{path}: most readings are no brighter than the dark field; "
            "set counts=false if it holds attenuation"
        )
    if blocked := int((passed < LEAST_TRANSMISSION).sum()):
        warnings.append(
            f"{blocked:,} readings are no brighter than the dark field, and are clipped."
        )
    return -np.log(passed.clip(max(LEAST_TRANSMISSION, passed[passed > 0].min(initial=1))))


def air_level(values: np.ndarray, warnings: list[str]) -> float | np.ndarray:
    """What air shows, from the edges where they are flat; for each angle if the beam drifts."""
    scale, noise = _range(values), _noise(values)
    sides = sorted(_edges(values), key=np.median)
    error = noise / np.sqrt(len(values))

    def slope(side: np.ndarray) -> float:
        halves = np.array_split(np.median(side, axis=0), 2)
        return float(abs(np.median(halves[0]) - np.median(halves[1])))

    level = float(np.median(sides[0]))
    if abs(level) <= NOTICED * scale + 4 * error:
        level = 0.0
    if slope(sides[0]) > FLAT / 4 * scale + 4 * error:
        if level > FLAT * scale:
            warnings.append(
                "The object seems to reach past the detector, which makes the rim too bright and "
                "shifts all values; if the edges show only air, set air."
            )
        return 0.0
    # A drifting beam moves both edges alike. An object that swings past one edge does not.
    left, right = (np.median(side, axis=1) for side in sides)
    drift = (left + right) / 2
    if drift.std() > max(2 * ((left - right) / 2).std(), NOTICED * scale):
        warnings.append(
            f"Air drifts from {drift.min():.3g} to {drift.max():.3g} between projections, and is "
            "subtracted from each; to prevent that, set air."
        )
        return drift[:, None]
    if abs(level) > FLAT / 3 * scale:
        warnings.append(f"Air shows {level:.3g}, which is subtracted; if it is not air, set air=0.")
    return level


def stripes(values: np.ndarray) -> np.ndarray:
    """What to subtract to remove stripes, by the sorting of Vo, Atwood and Drakopoulos (2018).

    Each detector's readings are sorted, and a median across detectors replaces each rank.
    """
    order = values.argsort(0, kind="stable")
    ranked = np.take_along_axis(values, order, 0)
    window = min(21, max(3, values.shape[1] // 32) | 1)
    smooth = np.array([ndimage.median_filter(rank, window, mode="mirror") for rank in ranked])
    found = np.empty_like(values)
    np.put_along_axis(found, order, ranked - smooth, 0)
    return found


def clear_stripes(values: np.ndarray, axis: float, warnings: list[str]) -> np.ndarray:
    """Likewise, but only the offsets of detectors that stand out at most angles.

    A tube about the axis draws stripes too. It draws them on both sides, and so they are kept.
    """
    found, places = stripes(values), np.arange(values.shape[1])
    low, offsets, high = np.quantile(found, [0.25, 0.5, 0.75], axis=0)
    noise = _noise(values)
    least = STRIPED * noise / np.sqrt(len(values)) + NOTICED * _range(values)
    striped = (np.abs(offsets) > least) & (high - low < np.abs(offsets))
    if striped.mean() < 0.1:
        mirrored = (round(2 * axis) - places + np.arange(-1, 2)[:, None]).clip(0, places[-1])
        striped &= ~(offsets[mirrored] * offsets > offsets**2 / 3).any(0)
    if striped.any():
        warnings.append(
            f"Stripes are removed at detectors {listing(np.flatnonzero(striped))}; "
            "if they are part of the object, set stripes=false."
        )
    return offsets * striped
