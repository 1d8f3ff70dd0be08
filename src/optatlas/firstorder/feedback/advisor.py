"""Which scheme, which step, and how many bytes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.feedback.rates import SCHEMES, Setting
from optatlas.firstorder.feedback.simulation import Descent
from optatlas.numerics.compressors import Compression, Compressor, Shape, relative_errors

_LONGEST_STEP, _MOST_STEPS = 16, 24


@dataclass(frozen=True)
class Advice:
    """What the theory says of one scheme."""

    certified: bool
    """Whether the figures are guaranteed for this compressor and these workers."""
    basis: str
    """What they rest on, or why they are only a guide."""
    step: float
    rate: float
    stability_limit: float
    rounds: float
    """For the Lyapunov function to shrink by the target."""
    bytes: float
    """That each worker sends in those rounds."""


def working_eps(compressor: Compressor, shape: Shape) -> float:
    """The compressor's eps. One power step has none, so that of the SVD stands in."""
    eps = compressor.eps(shape)
    return working_eps(Compressor("rank", compressor.amount), shape) if eps is None else eps


def advise(
    mu: float,
    L: float,
    compressor: str | Compressor,
    shape: int | Shape,
    workers: int = 1,
    target: float = 1e-6,
    *,
    local: bool = False,
) -> dict[str, Advice]:
    """Each scheme's best step and what it guarantees, by formula.

    Args:
        mu: Every worker's function is this strongly convex.
        L: And this smooth. It must be an upper bound: eta* is close to the stability limit.
        compressor: Such as ``topk:1%``.
        shape: Of the parameter, or its size.
        workers: How many there are.
        target: The factor by which the Lyapunov function is to shrink.
        local: Whether mu and L are only estimates at some points.

    Returns:
        For each of ``ef21``, ``ef``, ``cgd`` and ``gd``: its best step, rate and stability limit,
        the rounds and bytes to the target, and whether these are guaranteed.
    """
    rule, shape = Compressor.parse(compressor), (shape,) if isinstance(shape, int) else shape
    if not 0 < target < 1 or min(workers, *shape) < 1:
        raise InputError("target must be between 0 and 1, and workers and the size at least 1")
    advice = {}
    for scheme in SCHEMES:
        setting = Setting(scheme, mu, L, working_eps(rule, shape))
        sent = Compressor("none") if scheme == "gd" else rule
        caveats = {
            "mu and L are local estimates": local,
            "one power step has no eps, so that of the SVD is used": sent.eps(shape) is None,
            "workers whose functions differ can make it stall or diverge": (
                workers > 1 and scheme in ("ef", "cgd") and setting.eps > 0
            ),
        }
        reasons = [reason for reason, applies in caveats.items() if applies]
        basis = "tight for one worker" if workers == 1 else "for workers that share mu and L"
        basis += ", in expectation" if sent.kind == "randk" else ""
        rounds = setting.rounds(target)
        figures = setting.best_step, setting.best_rate, setting.stability_limit
        basis = f"no guarantee: {'; '.join(reasons)}" if reasons else basis
        advice[scheme] = Advice(not reasons, basis, *figures, rounds, rounds * sent.payload(shape))
    return advice


def sweep_steps(certified: float, smoothness: float) -> list[float]:
    """The certified step times powers of two, from a quarter of it up to 16 / L."""
    most = math.floor(math.log2(_LONGEST_STEP / (smoothness * certified)))
    powers = sorted({0, *range(max(-2, most - _MOST_STEPS), most + 1)})
    return [certified * 2.0**power for power in powers]


def recommend(tuned: Mapping[str, Descent]) -> list[str]:
    """Schemes by the bytes that they took to the target, then by how near they got."""
    return sorted(
        tuned, key=lambda name: (tuned[name].rounds * tuned[name].payload, tuned[name].gap)
    )


def measured_eps(compressor: Compressor, shape: Shape, vectors: Sequence[np.ndarray]) -> np.ndarray:
    """The relative squared error on each recorded gradient that is finite and not zero."""
    compress = Compression(compressor, [shape])
    flat = (np.asarray(v, float).reshape(1, 1, -1) for v in vectors)
    return np.array(
        [relative_errors(v, compress(v)).item() for v in flat if v.any() and np.isfinite(v).all()]
    )
