"""Finding an equation: sparse regressions propose, and their rollouts decide."""

import itertools
import math
import typing
from collections.abc import Iterator, Sequence

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.progress import track
from optatlas.emulators.equations.selection import sparse_fits
from optatlas.emulators.equations.stepping import STABLE, Stepper, axes_of, fastest_rate
from optatlas.emulators.equations.terms import Closure, Equation, Term, library
from optatlas.emulators.equations.weak_form import weak_systems
from optatlas.emulators.invariants import Wall, fixed_walls, uniform_fields
from optatlas.emulators.metrics import channel_scales
from optatlas.emulators.settings import Domain

REGRESSION_POINTS, MOST_SEGMENTS = 1 << 20, (64, 16, 16)
TRIAL_VALUES, TRIAL_STARTS, TRIAL_STEPS = 1 << 13, 8, 12
# Values times integrator steps: the most for one frame of a trial, and for a round of polishing.
FRAME_WORK, POLISH_WORK = 1 << 24, 1 << 24
# Integrator steps times terms, for each stage of the search: data with no equation must end too.
STAGE_WORK = 1 << 16
# Errors are shares of persistence's. A term must earn TERM_GAIN, and under EXACT nothing is earned.
TERM_GAIN, EXACT, CLEAR_GAIN = 1.03, 1e-4, 0.8


def find_equation(data: np.ndarray, domain: Domain | None = None, *, degree: int = 3) -> Equation:
    """Find the PDE that trajectories follow.

    Args:
        data: Trajectories [sample, time, channel, *grid], with any constants after the channels.
        domain: By default every axis is periodic and every channel evolves.
        degree: The most fields that a term multiplies.

    Returns:
        The equation, whose ``lines`` print it. It has no terms if none beats persistence.
    """
    data = np.asarray(data)
    if not 4 <= data.ndim <= 6 or data.shape[1] < 2 or not np.isfinite(data).all():
        raise InputError(
            f"trajectories have the shape {data.shape}; they need the axes "
            "[sample, time, channel, x(, y, z)], two frames or more and finite values"
        )
    names = [f"u{i}" for i in range(data.shape[2])]
    domain = domain or Domain.periodic(data.shape[3:], channels=names)
    channels, axes, sample = len(domain.channels), len(domain.grid), _regression_data(data)
    uniform = uniform_fields(sample)
    constants = range(channels, data.shape[2])
    parameters = [i for i in constants if uniform[i] and np.ptp(sample[:, :, i]) > 0]
    terms = library(channels, [i for i in constants if not uniform[i]], parameters, axes, degree)
    trial = Trial(data, domain, fixed_walls(data, domain))
    best = still = Equation(rates=((),) * channels, closures=(("free", "free"),) * axes)
    periodic = set(domain.boundary) == {"periodic"}
    candidates = [
        candidate
        for accuracy in ((4,) if periodic else (2, 4))
        for candidate in _proposals(sample, terms, still.replace(accuracy=accuracy), domain)
    ]
    if not candidates or not trial.persistence:
        return still
    closures = trial.closures(candidates)
    candidates.sort(key=lambda candidate: len(candidate.terms))
    least, trial.spent = 1.0, 0
    for candidate in track(candidates, "trying equations"):
        price = TERM_GAIN ** len(candidate.terms)
        if price * EXACT < least:
            ready = trial.stable(candidate.replace(closures=closures))
            if (cost := price * (trial.error(ready, least / price) + EXACT)) < least:
                best, least = ready, cost
    return trial.refined(best) if best.terms else still


def _regression_data(data: np.ndarray) -> np.ndarray:
    """Segments from across the trajectories and their frames, within the budget."""
    (count, frames), states = data.shape[:2], REGRESSION_POINTS // math.prod(data.shape[3:])
    length = min(frames, max(5, states // min(count, 8)))
    segments = max(1, min(count, states // length, MOST_SEGMENTS[data.ndim - 4]))
    samples = np.linspace(0, count - 1, segments).round().astype(int)
    starts = np.linspace(0, frames - length, segments).round().astype(int)
    return data[samples[:, None], starts[:, None] + np.arange(length)].astype(float)


def _proposals(
    data: np.ndarray, terms: Sequence[Term], blank: Equation, domain: Domain
) -> Iterator[Equation]:
    """The sparse fits at each scale and price, with and without derivatives past the second."""
    axes, channels = axes_of(blank, domain), len(domain.channels)
    low = np.array([sum(term.orders) <= 2 for term in terms])
    for system in weak_systems(data, channels, terms, axes):
        seen = set()
        for allowed in (True, low):
            columns = system[:, : len(terms)] * allowed
            fits = np.array([sparse_fits(columns, rate) for rate in system[:, len(terms) :].T])
            for fit in fits.swapaxes(0, 1):
                if (
                    fit.any()
                    and np.isfinite(fit).all()
                    and (key := (fit != 0).tobytes()) not in seen
                ):
                    seen.add(key)
                    rates = [[(c, t) for c, t in zip(row, terms, strict=True) if c] for row in fit]
                    yield blank.replace(rates=rates)
            if not fits[..., ~low].any():
                break


class Trial:
    """Short rollouts from across the training data, which judge equations."""

    def __init__(self, data: np.ndarray, domain: Domain, walls: Sequence[Wall]) -> None:
        self.domain, self.walls, self.channels = domain, walls, len(domain.channels)
        self.spent = 0
        (count, frames), values = data.shape[:2], math.prod(data.shape[2:])
        steps = min(frames - 1, TRIAL_STEPS, max(2, 32 * TRIAL_VALUES // values))
        starts = min(TRIAL_STARTS, max(1, TRIAL_VALUES // values), count * (frames - steps))
        samples = np.linspace(0, count - 1, starts).round().astype(int)
        first = np.linspace(0, frames - steps - 1, starts + 1)[:-1].round().astype(int)
        self.frames = data[samples, first + np.arange(steps + 1)[:, None]].astype(float)
        self.sizes = np.array([np.abs(data[:, :, i]).max() for i in range(data.shape[2])], float)
        truth = self.frames[:, :, : self.channels]
        self.scales = channel_scales(truth).reshape(-1, *[1] * len(domain.grid))
        self.persistence = float(np.linalg.norm((truth - truth[0]) / self.scales))

    def stable(self, equation: Equation) -> Equation:
        """With the substeps that its nonlinear terms need."""
        stepper = Stepper(equation, self.domain)
        rate = fastest_rate(stepper.others, stepper.axes, self.sizes, self.channels)
        return equation.replace(substeps=max(1, math.ceil(min(rate / STABLE, 64))))

    def work(self, equation: Equation) -> float:
        """Values times integrator steps, for one frame."""
        needed = Stepper(equation, self.domain).explicit_steps(self.sizes)
        return max(equation.substeps, needed) * max(self.frames[0].size, TRIAL_VALUES)

    def misses(self, equation: Equation) -> Iterator[np.ndarray]:
        """The rollouts' errors at each step, as shares of persistence's."""
        stepper, state = Stepper(equation, self.domain, self.walls), self.frames[0].copy()
        for frame in self.frames[1:]:
            for wall in self.walls:
                state[(slice(None), *wall.place)] = frame[(slice(None), *wall.place)]
            state[:, : self.channels] = stepper(state)
            miss = (state - frame)[:, : self.channels].clip(-1e100, 1e100)
            yield (miss / self.scales / self.persistence).ravel()

    def error(self, equation: Equation, bound: float = 1.0) -> float:
        """The whole error; infinity as soon as it passes ``bound``, or if it costs too much."""
        if (work := self.work(equation)) > FRAME_WORK or self.spent > STAGE_WORK:
            return math.inf
        total, unit = 0.0, min(max(self.frames[0].size, TRIAL_VALUES), 8 * TRIAL_VALUES)
        for miss in self.misses(equation):
            self.spent += len(equation.terms) * int(work) // unit
            if not (total := total + float(miss @ miss)) <= bound**2:
                return math.inf
        return math.sqrt(total)

    def closures(self, candidates: Sequence[Equation]) -> tuple[tuple[Closure, Closure], ...]:
        """The treatment of the walls with which the shortest candidates do best."""
        held = [(wall.axis, wall.end) for wall in self.walls]
        ends = [
            (axis, end)
            for axis, kind in enumerate(self.domain.boundary)
            for end in (0, -1)
            if kind != "periodic" and held.count((axis, end)) < self.channels
        ]
        if not ends:
            return candidates[0].closures

        def closed(equation: Equation, where: Sequence[tuple[int, int]], kind: Closure) -> Equation:
            closures = [list(pair) for pair in equation.closures]
            for axis, end in where:
                closures[axis][end] = kind
            return equation.replace(closures=closures)

        best, least, kinds = candidates[0], 1e3, typing.get_args(Closure)
        plain = [
            c for c in candidates if all(sum(t.orders) <= 2 for *_, t in c.terms)
        ] or candidates
        probes = [self.stable(probe) for probe in plain[:: math.ceil(len(plain) / 3)]]
        for where in [ends, *([end] for end in ends)]:
            for probe, kind in itertools.product(probes, kinds):
                if (error := self.error(other := closed(probe, where, kind), least)) < 0.99 * least:
                    best, least = other, error
            probes = [best]
        return best.closures

    def resolved(self, equation: Equation) -> Equation:
        """With its substeps doubled for as long as that helps."""
        self.spent = 0
        least = self.error(equation)
        while equation.substeps <= 128:
            finer = equation.replace(substeps=2 * equation.substeps)
            if not (error := self.error(finer)) < CLEAR_GAIN * least:
                break
            equation, least = finer, error
        self.spent = 0
        return equation

    def refined(self, best: Equation) -> Equation:
        """With shorter steps, de-aliasing, polished coefficients and fewer terms, if they help."""
        least = self.error(best := self.resolved(best))

        def improves(other: Equation, gain: float = CLEAR_GAIN, slack: float = 0.0) -> bool:
            nonlocal best, least
            if math.isfinite(error := self.error(other, gain * least + slack)):
                best, least = other, error
            return best is other

        if set(self.domain.boundary) == {"periodic"}:
            improves(best.replace(dealias=True))
        for _ in range(4):
            if least < EXACT or not improves(self.polished(best)):
                break
        if len(best.terms) * self.work(best) <= POLISH_WORK:
            for channel, _, term in best.terms:
                rates = [list(rate) for rate in best.rates]
                rates[channel] = [entry for entry in rates[channel] if entry[1] != term]
                improves(best.replace(rates=rates), 1.01, EXACT / 10)
        return best

    def polished(self, equation: Equation) -> Equation:
        """One Gauss-Newton step on the rollouts, which mends the regression's error in time."""
        values = np.array([value for _, value, _ in equation.terms])
        if 3 * len(values) * self.work(equation) > POLISH_WORK:
            return equation.replace()

        def misses(factors: np.ndarray) -> np.ndarray:
            changed = equation.with_coefficients((values * factors).tolist())
            return np.concatenate(list(itertools.islice(self.misses(changed), 3)))

        now = misses(np.ones(len(values)))
        slopes = np.array([(misses(1 + 1e-5 * unit) - now) / 1e-5 for unit in np.eye(len(values))])
        if not np.isfinite(slopes).all():
            return equation.replace()
        return equation.with_coefficients(
            (values * (1 - np.linalg.lstsq(slopes.T, now)[0])).tolist()
        )
