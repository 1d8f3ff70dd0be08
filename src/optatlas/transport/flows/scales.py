"""The length and the unit of F that the tolerances are stated in, measured about some particles."""

import contextlib
import math

import numpy as np
import torch
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.numerics.differences import UNDEFINED
from optatlas.numerics.lanczos import Lanczos, Product
from optatlas.transport.flows.curvature import Hessian
from optatlas.transport.flows.walk import Walk, isotropic_noise

PROBES, REACH = 4, 0.5
LOOK_AHEAD, DIRECTIONS, STIFF, GAP = 20, 30, 30.0, 100.0
NEWTON_STEPS, NEWTON_DIRECTIONS, MAX_SHRINKS = 2, 5, 20


def spread(x: Tensor) -> float:
    """The size of a coordinate about the middle, whatever a few strays do."""
    return float((x - x.median(0).values).square().mean(1).sqrt().quantile(0.75))


def smooth_length(walk: Walk) -> float:
    """For particles with no spread: 1, or less if F's curvature changes over far less than that."""
    field = walk.tensor(np.random.default_rng(0).standard_normal(walk.at.x.numel()))

    def bend(reach: float) -> float:
        try:
            ends = (
                walk.evaluate(walk.at.x + reach * field),
                walk.evaluate(walk.at.x - reach * field),
            )
        except UNDEFINED:
            return math.nan
        if not (ends[0] and ends[1]):
            return math.nan
        return float(torch.linalg.vector_norm(ends[0].field - ends[1].field)) / reach

    far = bend(0.01)
    for length in 100.0 ** -np.arange(7):
        near = bend(length / 1e4)
        if far > 0 and near / 2 <= far <= 2 * near:
            return float(length)
        far = near
    return 1.0


def usual_change(walk: Walk, length: float) -> float:
    """How much F changes when the particles move by ``length``, together or each its own way."""
    fields = [isotropic_noise(walk) for _ in range(PROBES)]
    fields += [field[:1].sign() for field in fields]
    for reach in (REACH, REACH / 10, REACH / 100):  # until the probes stay in F's domain
        changes = [abs(walk.value(walk.at.x + reach * length * v) - walk.at.loss) for v in fields]
        felt = [c for c in changes if 1e-12 * abs(walk.at.loss) < c < math.inf]
        if len(felt) >= PROBES // 2:
            return float(np.median(felt)) / reach**2
    return 1.0


def _products(walk: Walk) -> Product:
    hessian = Hessian(walk.function, walk.at.x)
    walk.spend(gradients=1)

    def counted(vector: np.ndarray) -> np.ndarray:
        walk.spend(products=1)
        return hessian.product(vector)

    return counted


def shed_stiff_gradient(walk: Walk) -> None:
    """Newton steps in the stiffest directions, whose gains are too small for F to show."""
    for _ in range(NEWTON_STEPS):
        if not (at := walk.at).norm:
            return
        gradient = at.field.cpu().numpy().ravel()
        values, _, vectors = (
            Lanczos(_products(walk), gradient).advance(NEWTON_DIRECTIONS).spectrum()
        )
        stiff = values > np.abs(values).max() / GAP
        move = (vectors[stiff] @ gradient / values[stiff]) @ vectors[stiff]
        point = walk.evaluate(at.x - walk.tensor(move), at.loss + 1e-13 * abs(at.loss))
        if point is None or point.norm >= at.norm:
            return
        walk.go(point)


def _curvatures(walk: Walk) -> tuple[np.ndarray, np.ndarray]:
    """The sizes of some eigenvalues that are surely not 0, rising, and their unit rows."""
    product, start = _products(walk), np.random.default_rng(0).standard_normal(walk.at.x.numel())
    run = Lanczos(product, start).advance(DIRECTIONS)
    values, residuals, vectors = run.spectrum()
    sizes = np.abs(values)
    # With a larger residual, a Ritz value may be on its way to an exact 0.
    real = (sizes > run.noise) & (residuals <= sizes / 2)
    for i in np.flatnonzero(~real & (sizes + residuals <= 4 * run.noise))[:PROBES]:
        # Products along it alone are spared the rounding of the stiff directions.
        again = np.array([vectors[i] @ product(c * vectors[i]) / c for c in (0.7, 1.0, 1.3)])
        sizes[i] = abs(again.mean())
        real[i] = sizes[i] > max(100 * np.ptp(again), 1e-8 * run.noise)
    order = np.flatnonzero(real)[sizes[real].argsort()]
    return sizes[order], vectors[order]


def softest(walk: Walk) -> tuple[float, float]:
    """The unit and length of the softest direction that is not flat. Random ones feel the stiffest.

    Symmetries and spare parameters give curvatures near 0 that are only an echo of the gradient.
    So a curvature counts if the gradient cannot explain it, or if it holds over a long move, which
    would run into the walls of such a valley.
    """
    at, length, root = walk.at, walk.length, math.sqrt(len(walk.at.x))
    (sizes, vectors), gradient = _curvatures(walk), at.field.cpu().numpy().ravel() / root
    for i, size in enumerate(sizes.tolist()):
        unexplained, above = size * length >= 1e4 * at.norm, vectors[i + 1 :]
        if len(above) and sizes[i + 1] >= GAP * size:
            # Below a gap the gradient is either small too, or asks for a long move.
            slope = float(np.linalg.norm(gradient - above @ gradient @ above))
            unexplained |= size * length >= 30 * at.norm or size * length <= 100 * slope
        way = REACH * root * walk.tensor(vectors[i])
        if unexplained:
            for _ in range(MAX_SHRINKS * ("length" in walk.provisional)):
                if _bend(walk, length * way) <= GAP * size * length**2:
                    break
                length /= 4  # the curvature says nothing of so long a move
            return size * length**2 / 2, length
        if (model := size * length**2 / 2) >= walk.unit / STIFF:
            break
        if (bend := _bend(walk, length * way)) < min(10 * model, walk.unit / STIFF):
            return max(model, bend), length
    return math.inf, length


def _bend(walk: Walk, field: Tensor) -> float:
    """How far F leaves its tangent, beyond rounding, at the rate of one length."""
    at = walk.at
    try:
        ends = walk.value(at.x + field) + walk.value(at.x - field)
    except UNDEFINED:
        return math.inf
    return (abs(ends / 2 - at.loss) - 1e-14 * abs(at.loss)) / REACH**2


def tighten(walk: Walk, ratio: float = STIFF) -> bool:
    """Lower a measured unit that is ``ratio`` times too stiff, and say whether it was."""
    if "unit" not in walk.provisional or walk.unbounded:
        return False
    twin = Walk(walk.function, walk.at.x, walk.settings.replace(unit=walk.unit, length=walk.length))
    twin.provisional, unit, length = walk.provisional, math.inf, walk.length
    with contextlib.suppress(InputError):  # the certificate reports a faulty function
        twin.quasi_newton(LOOK_AHEAD)
        shed_stiff_gradient(twin)
        unit, length = softest(twin)
    walk.spend(products=twin.products, gradients=twin.gradients)
    if stiff := 0 < unit < walk.unit / ratio:
        walk.rescale(unit, length)
    return stiff
