"""Coherent kernels of the scalar thin-mask Hopkins model."""

import hashlib
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from optatlas.core.errors import InputError
from optatlas.lithography.settings import Optics

SOURCE_GRID = 41
MAX_RADIUS = 64


@dataclass(frozen=True, eq=False)
class Kernels:
    """A process: the image is the sum over kernels of |inverse DFT(kernel * spectrum)|².

    Each stack is (kernels, 2R + 1, 2R + 1), indexed [j, ky + R, kx + R] at frequency
    k / ``window``, and already scaled by the root of its weights.
    """

    focus: np.ndarray
    """The stack at best focus."""
    defocus: np.ndarray
    """The stack at the defocused corner."""
    window: int = 2048
    """The side of a simulation window, in nm."""
    threshold: float = 0.225
    """The intensity at which the resist prints."""
    dose_range: float = 0.02
    """The corners' doses are 1 plus and minus this."""

    @property
    def radius(self) -> int:
        """R, the highest frequency index."""
        return self.focus.shape[-1] // 2

    @property
    def gains(self) -> tuple[float, float, float]:
        """Dose² at the nominal, high-dose and defocused low-dose corners."""
        return 1.0, (1 + self.dose_range) ** 2, (1 - self.dose_range) ** 2

    @property
    def finest_pitch(self) -> float:
        """The pitch, in nm, under which no diffracted order reaches the wafer."""
        power = (np.abs(self.focus) ** 2).sum(0)
        orders = np.argwhere(power > 1e-9 * power.max()) - self.radius
        return self.window / max(float(np.hypot(*orders.T).max()), 1.0)

    @property
    def digest(self) -> str:
        """Names the process, whatever basis its kernels are in: a hash of a test image."""
        probe = np.random.default_rng(0).standard_normal(self.focus.shape[1:])
        stacks = (self.focus, self.defocus)
        responses = [(np.abs((stack * probe).sum((1, 2))) ** 2).sum() for stack in stacks]
        numbers = [*responses, self.window, self.threshold, self.dose_range]
        return hashlib.sha256(" ".join(f"{x:.4g}" for x in numbers).encode()).hexdigest()[:16]


def source_map(optics: Optics) -> np.ndarray:
    """The source's brightness on a square grid that spans ±``sigma_out``."""
    if not optics.sigma_out:
        return np.ones((1, 1))  # coherent light
    x, y = np.meshgrid(*[np.linspace(-optics.sigma_out, optics.sigma_out, SOURCE_GRID)] * 2)
    radius = np.hypot(x, y)
    inner = 0 if optics.source == "conventional" else optics.sigma_in
    lit = (radius <= optics.sigma_out + 1e-9) & (radius >= inner - 1e-9)
    if optics.source in ("dipole", "quasar"):
        period, first = (180, 0) if optics.source == "dipole" else (90, 45)
        angle = np.degrees(np.arctan2(y, x)) - first - optics.rotation
        lit &= np.abs((angle + period / 2) % period - period / 2) <= optics.opening / 2 + 1e-9
    return lit.astype(float)


def abbe_kernels(optics: Optics, defocus: float, source: np.ndarray | None = None) -> np.ndarray:
    """One shifted pupil for each source point: the exact image, with many kernels."""
    source = source_map(optics) if source is None else source
    if not source.sum() > 0:
        raise InputError("optics: the source is dark; widen its ring or its opening")
    cutoff, medium = optics.na / optics.wavelength, optics.index / optics.wavelength
    radius = int((1 + optics.sigma_out) * cutoff * optics.window)
    if not 2 <= radius <= MAX_RADIUS:
        raise InputError(
            f"optics: a {optics.window} nm window passes {radius} diffraction orders, and must "
            f"pass 2 to {MAX_RADIUS}; check that wavelength is in nm, or change window"
        )
    rows, columns = np.nonzero(source)
    places = np.linspace(-1, 1, len(source)) * optics.sigma_out * cutoff
    orders = np.arange(-radius, radius + 1) / optics.window
    fy, fx = orders + places[rows, None], orders + places[columns, None]
    squared = fy[:, :, None] ** 2 + fx[:, None, :] ** 2
    phase = defocus * (np.sqrt(np.maximum(medium**2 - squared, 0)) - medium)
    pupil = (squared <= cutoff**2) * (np.exp(2j * np.pi * phase) if defocus else 1.0)
    return np.sqrt(source[rows, columns] / source.sum())[:, None, None] * pupil


def coherent_kernels(abbe: np.ndarray, count: int) -> np.ndarray:
    """The ``count`` strongest singular vectors, and one more where that completes a pair."""
    rows = abbe.reshape(len(abbe), -1)
    first = max(len(rows) - count - 2, 0)
    weights, mixes = eigh(rows @ rows.conj().T, subset_by_index=(first, len(rows) - 1))
    weights, mixes = weights[::-1], mixes[:, ::-1]
    weakest = max(weights[:count][-1] * (1 - 1e-9), 1e-13 * weights[0])
    kernels = mixes[:, weights >= weakest].conj().T @ rows
    return kernels.reshape(-1, *abbe.shape[1:]).astype(complex)


def compute_kernels(optics: Optics | None = None, source: np.ndarray | None = None) -> Kernels:
    """Compute the coherent kernels of a scanner.

    Args:
        optics: The scanner and its resist; by default the contest-like preset.
        source: A square pixel map of the illumination, which replaces the shape in ``optics``.

    Returns:
        The kernels in and out of focus, with the resist's threshold and the dose range.
    """
    optics = optics or Optics()
    focus, defocus = (
        coherent_kernels(abbe_kernels(optics, z, source), optics.kernel_count)
        for z in (0, optics.defocus)
    )
    return Kernels(focus, defocus, optics.window, optics.threshold, optics.dose_range)
