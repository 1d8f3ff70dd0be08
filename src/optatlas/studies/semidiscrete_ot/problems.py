"""Rebuilding a job's problem from its settings, and the picture of its cells."""

from pathlib import Path

import numpy as np

from optatlas.formats.account import accounting
from optatlas.formats.functions import guarded
from optatlas.formats.points import Points
from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.reading import pose, read_sites
from optatlas.transport.cells import CostFunction
from optatlas.transport.regions import extent_of, owners
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.settings import COSTS, SourceOptions
from optatlas.transport.source_files import make_source
from optatlas.transport.sources import Ball, Box, Sampler, SamplerFunction, Source
from optatlas.transport.sphere import Region

PIXELS, DENSITY_BINS, QUANTILES = 480, 96, (0.25, 0.5, 0.75, 0.9)


def user_problem(step: Step) -> tuple[Points, Problem]:
    """The problem again, once the first job has told how its files were read."""
    with accounting(quiet=True):
        return read_problem(step)


def read_problem(step: Step) -> tuple[Points, Problem]:
    file, columns = step.setting("file", Path), step.optional("coordinates", tuple[str, ...])
    points, merged = read_sites(
        file, columns, step.optional("weight", str), step.optional("key", str)
    )
    source: Source
    if sampler := step.optional("sampler", str):
        source = Sampler(guarded(sampler, SamplerFunction), len(points.names))
    else:
        options = step.optional("source_options", SourceOptions) or SourceOptions()
        named = step.optional("data", Path) or step.optional("law", str) or "box"
        source = make_source(named, options, points)
    name = step.optional("cost", str)
    cost = guarded(name, CostFunction, finite=False) if name and name not in COSTS else name
    power, demand = step.optional("power", float) or 2.0, step.optional("demand", float)
    capacity = step.optional("capacity", str)
    return points, pose(file, points, merged, source, cost, power, capacity, demand)


def save_picture(path: Path, problem: Problem, potentials: np.ndarray, names: list[str]) -> None:
    """For planar problems, what the plot needs: rasters of the cells and of the source."""
    if problem.dimension != 2:
        return
    drawn = problem.source.draw(2**19, np.random.default_rng(0))
    low, high = extent_of(problem)
    if (high <= low).any():
        return
    axes = [np.linspace(a, b, PIXELS) for a, b in zip(low, high, strict=True)]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    rasters = [owners(problem, grid, g) for g in (potentials, 0 * potentials)]
    density = np.histogram2d(drawn[:, 0], drawn[:, 1], DENSITY_BINS, np.c_[low, high])[0].T
    contours = []
    if isinstance(ball := problem.source, Ball):  # the circle of radius √q holds the share q
        angles = np.linspace(0, 2 * np.pi, 721)
        circle = ball.radius * np.column_stack([np.cos(angles), np.sin(angles)])
        circles = (ball.center + q**0.5 * circle for q in QUANTILES)
        contours = [problem.sites[problem.cells().assign(x, potentials)] for x in circles]
    np.savez_compressed(
        path,
        cells=np.reshape(rasters, (2, PIXELS, PIXELS)),
        density=0 * density if type(problem.source) in (Box, Region) else density,
        extent=np.c_[low, high].ravel(),
        sites=problem.sites,
        weights=problem.weights,
        names=names,
        contours=contours,
        quantiles=QUANTILES,
    )
