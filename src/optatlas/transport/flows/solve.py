"""Minimise or certify any torch function of particles, with tolerances in its own units."""

import contextlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.numerics.hessian import Function, ScalarFunction
from optatlas.transport.flows.baselines import lbfgs
from optatlas.transport.flows.curvature import FlowCertificate, certify_particles
from optatlas.transport.flows.perturbed import isotropic_noise, pwgf
from optatlas.transport.flows.settings import FlowSettings
from optatlas.transport.flows.walk import FlowMethod, Walk

PILOT_STEPS, PROBES, REACH = 80, 4, 0.5


def as_particles(particles: Any) -> Tensor:
    """A finite [N, d] float64 copy; a vector is particles on a line."""
    x = torch.as_tensor(particles if isinstance(particles, Tensor) else np.array(particles))
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or not x.numel() or x.is_complex():
        raise InputError(f"start: need real particles as [N, d], not shape {tuple(x.shape)}")
    if not (good := x.isfinite().all(1)).all():
        raise InputError(f"start: row {int(good.int().argmin()) + 1} has a missing coordinate")
    return x.detach().double().clone()


def _spread(x: Tensor) -> float:
    """The size of a coordinate about the middle, whatever a few strays do."""
    return float((x - x.median(0).values).square().mean(1).sqrt().quantile(0.75))


def _change(walk: Walk, length: float) -> float:
    """How much F changes when the particles move by ``length``, together or each its own way."""
    fields = [isotropic_noise(walk) for _ in range(PROBES)]
    fields += [field[:1].sign() for field in fields]
    for reach in (REACH, REACH / 10, REACH / 100):  # until the probes stay in F's domain
        changes = [abs(walk.value(walk.at.x + reach * length * v) - walk.at.loss) for v in fields]
        felt = [c for c in changes if 1e-12 * abs(walk.at.loss) < c < math.inf]
        if len(felt) >= PROBES // 2:
            return float(np.median(felt)) / reach**2
    return 1.0


def measured(function: ScalarFunction, start: Tensor, settings: FlowSettings) -> FlowSettings:
    """Fill in ``length`` and ``unit``.

    They are taken where a short L-BFGS run ends: a far start would make every tolerance loose.
    """
    if settings.length and settings.unit:
        return settings
    walk = Walk(function, start, FlowSettings())
    if not math.isclose(walk.value(start), walk.at.loss, rel_tol=1e-6, abs_tol=1e-12):
        raise InputError(f"{function.name}: gives two values for the same particles; fix its seed")
    length = settings.length or _spread(start) or 1.0
    scales = {"length": length, "unit": _change(walk, length)}
    pilot = Walk(function, start, FlowSettings(steps=PILOT_STEPS).replace(**scales))
    with contextlib.suppress(InputError):  # the run itself reports this, with its own step
        lbfgs(pilot)
    if not pilot.unbounded and float((pilot.at.x - start).abs().max()) < 1e8 * length:
        sizes = (_spread(pilot.at.x), min(float(pilot.at.x.square().mean().sqrt()), length))
        length = settings.length or next((s for s in sizes if s > 1e-4 * length), length)
        scales = {"length": length, "unit": _change(pilot, length)}
    return settings.replace(length=length, unit=settings.unit or scales["unit"])


@dataclass(frozen=True)
class Result:
    """Where a method ended."""

    particles: np.ndarray
    certificate: FlowCertificate
    walk: Walk
    """With the trace, the counts and the tolerances."""


def minimise(
    function: Function, start: Any, method: FlowMethod = pwgf, *, seed: int = 0, **settings: Any
) -> Result:
    """Run a method from ``start`` [N, d], on its device, and certify the end.

    Args:
        function: From an [N, d] tensor to a scalar; twice differentiable by torch.
        start: The particles, which are left as they are.
        method: One of ``perturbed`` or ``baselines``, or your own.
        seed: Of the noise.
        settings: Fields of :class:`FlowSettings`.

    Returns:
        The ``particles`` [N, d], their ``certificate``, and the ``walk`` with its trace and counts.
    """
    checked = function if isinstance(function, ScalarFunction) else ScalarFunction(function)
    x = as_particles(start)
    walk = Walk(checked, x, measured(checked, x, FlowSettings(**settings)), seed)
    method(walk)
    found = certify_particles(checked, walk.at.x, walk.eps, walk.delta, length=walk.length)
    return Result(walk.at.x.cpu().numpy(), found, walk)


def certify(function: Function, particles: Any, **settings: Any) -> FlowCertificate:
    """Examine particles that were trained elsewhere.

    Args:
        function: From an [N, d] tensor to a scalar; twice differentiable by torch.
        particles: [N, d], as an array or a tensor.
        settings: Fields of :class:`FlowSettings`, such as the tolerances ``eps`` and ``delta``.

    Returns:
        The certificate, which says whether they are at a minimum or a saddle.
    """
    return minimise(function, particles, steps=0, **settings).certificate
