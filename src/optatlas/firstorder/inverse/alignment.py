"""A sinogram's angles and axis, from the moments of its projections.

As an object turns, the centre of mass of its projection follows a sine of the angle, and their
variance one of twice the angle.
"""

import numpy as np

CLEARLY, FEWEST = 2.0, 8
SURE_AXIS, EVEN_MASS = 0.5, 0.05


def _fit(values: np.ndarray, angles: np.ndarray) -> tuple[float, float, float]:
    """c in the best c + a cos + b sin, its standard error, and the sum of squared misfits."""
    basis = np.column_stack([np.ones(len(angles)), np.cos(angles), np.sin(angles)])
    inverse = np.linalg.pinv(basis)
    weights = inverse @ values
    misfit = float(((values - basis @ weights) ** 2).sum())
    error = np.sqrt(misfit / max(1, len(angles) - 3)) * np.linalg.norm(inverse[0])
    return float(weights[0]), float(error), misfit


def _moments(sinogram: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Each projection's centre of mass and variance; None if some has no mass."""
    masses, places = sinogram.sum(1), np.arange(sinogram.shape[1])
    if not (masses * np.sign(masses.mean()) > 0).all():
        return None
    centres = sinogram @ places / masses
    return centres, sinogram @ places**2 / masses - centres**2


def misfits(sinogram: np.ndarray, choices: list[np.ndarray]) -> np.ndarray:
    """How badly each set of angles, in radians, explains the moments. Only their ratios count."""
    if len(sinogram) < FEWEST or (moments := _moments(sinogram)) is None:
        return np.ones(len(choices))
    total = np.ones(len(choices))
    for turns, moment in enumerate(moments, 1):
        rounding = 1e-12 * (moment**2).sum() + 1e-300
        total *= [_fit(moment, turns * angles)[2] + rounding for angles in choices]
    return np.sqrt(total)


def even_angles(
    sinogram: np.ndarray, span: float | tuple[float, float] | None, warnings: list[str]
) -> np.ndarray:
    """Even angles in radians, over ``span`` degrees or else over half a turn or a whole one.

    The moments tell those two apart, but seldom rule out another span.
    """
    if isinstance(span, tuple):
        return np.radians(np.linspace(*span, len(sinogram)))
    spans = [
        (last, closed) for last in ([span] if span else [180, 360]) for closed in (False, True)
    ]
    choices = [np.radians(np.linspace(0, last, len(sinogram), closed)) for last, closed in spans]
    found = misfits(sinogram, choices)
    best = int((found < CLEARLY * found.min()).argmax())
    if not span:
        warnings.append(
            f"The span of {spans[best][0]}° is a guess, and the axis depends on it; "
            "set span or angles."
        )
    return choices[best]


def in_radians(
    sinogram: np.ndarray, angles: np.ndarray, unit: str, warnings: list[str]
) -> np.ndarray:
    """With no ``unit``, a span over 2π means degrees, unless the moments say otherwise."""
    choices = [angles, np.radians(angles)]
    degrees = unit == "deg" if unit else bool(np.ptp(angles) > 2 * np.pi + 0.01)
    found = misfits(sinogram, choices)
    if not unit and found[int(degrees)] > CLEARLY**3 * found[int(not degrees)]:
        degrees = not degrees
        warnings.append(f"The angles fit only as {'degrees' if degrees else 'radians'}.")
    return choices[degrees]


def find_axis(sinogram: np.ndarray, angles: np.ndarray, warnings: list[str] | None = None) -> float:
    """The detector about which the projections' centres of mass swing."""
    moments, middle = _moments(sinogram), sinogram.shape[1] // 2
    warnings = [] if warnings is None else warnings
    if not moments or len(angles) <= 3 or np.ptp(angles) < np.pi / 2:
        warnings.append(f"The axis cannot be found, and is taken as detector {middle}; set axis.")
        return middle
    (axis, error, _), masses = _fit(moments[0], angles), sinogram.sum(1)
    if error > SURE_AXIS:
        why = "the projections' centres of mass follow no sine"
    elif masses.std() > EVEN_MASS * abs(masses.mean()):
        why = "the projections' sums differ"
    elif np.median(sinogram[:, [0, -1]], axis=0).max() > EVEN_MASS * np.quantile(sinogram, 0.99):
        why = "an edge of the detector shows the object or uneven air"
    else:
        return axis
    warnings.append(f"The axis at detector {axis:.1f} is a guess, since {why}; set axis.")
    return axis
