"""Minimise or certify any torch function of particles, with tolerances in its own units."""

import contextlib
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.numerics.certificate import SADDLE, STATIONARY
from optatlas.numerics.hessian import Function, ScalarFunction
from optatlas.transport.flows.baselines import lbfgs
from optatlas.transport.flows.curvature import FlowCertificate, certify_particles
from optatlas.transport.flows.perturbed import pwgf, way_down
from optatlas.transport.flows.scales import smooth_length, spread, tighten, usual_change
from optatlas.transport.flows.settings import FlowSettings
from optatlas.transport.flows.walk import FlowMethod, Walk

PILOT_STEPS = 80


def as_particles(particles: Any) -> Tensor:
    """A finite [N, d] float64 copy; a vector is particles on a line."""
    x = torch.as_tensor(particles if isinstance(particles, Tensor) else np.array(particles))
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or not x.numel() or x.is_complex():
        raise InputError(f"start: need real particles as [N, d], not shape {tuple(x.shape)}")
    if not (good := x.isfinite().all(1)).all():
        raise InputError(f"start: row {int(good.int().argmin()) + 1} has a missing coordinate")
    return x.detach().double().clone()


def measured(function: ScalarFunction, start: Tensor, settings: FlowSettings) -> FlowSettings:
    """Fill in ``length`` and ``unit``.

    They are taken where a short L-BFGS run ends: a far start would make every tolerance loose.
    """
    if settings.length and settings.unit:
        return settings
    walk = Walk(function, start, FlowSettings())
    if not math.isclose(walk.value(start), walk.at.loss, rel_tol=1e-6, abs_tol=1e-12):
        raise InputError(f"{function.name}: gives two values for the same particles; fix its seed")
    length = settings.length or spread(start) or smooth_length(walk)
    scales = {"length": length, "unit": usual_change(walk, length)}
    pilot = Walk(function, start, FlowSettings(steps=PILOT_STEPS).replace(**scales))
    with contextlib.suppress(InputError):  # the run itself reports this, with its own step
        lbfgs(pilot)
    if not pilot.unbounded and float((pilot.at.x - start).abs().max()) < 1e8 * length:
        sizes = (spread(pilot.at.x), min(float(pilot.at.x.square().mean().sqrt()), length))
        length = settings.length or next((s for s in sizes if s > 1e-4 * length), length)
        scales = {"length": length, "unit": usual_change(pilot, length)}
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
    x, given = as_particles(start), FlowSettings(**settings)
    walk = Walk(checked, x, measured(checked, x, given), seed)
    walk.provisional = {key for key in ("unit", "length") if getattr(given, key) is None}
    method(walk)
    if walk.at.norm <= walk.eps:
        tighten(walk)
    found = certify_particles(checked, walk.at.x, walk.eps, walk.delta, length=walk.length)
    if found.full.verdict == STATIONARY and way_down(walk, found.full) is not None:
        reason = (
            f"The least curvature, {found.full.least_eigenvalue:.4g}, is within its tolerance, "
            f"but F falls by more than {walk.gain:.3g} that way."
        )
        found = replace(found, full=replace(found.full, verdict=SADDLE, reason=reason))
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
