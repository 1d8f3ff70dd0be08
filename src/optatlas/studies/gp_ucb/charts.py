"""Charts of regret, information gain and queries."""

import math

import numpy as np

from optatlas.bayesopt.problems import PROBLEMS
from optatlas.bayesopt.rules import grid_beta
from optatlas.bayesopt.theory import older_exponent, regret_bound
from optatlas.pipeline.step import Step
from optatlas.report.panels import bands, panels, quantiles
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.gp_ucb.plays import Plays


def simple_regret(gallery: Gallery, step: Step, plays: Plays) -> None:
    caption = "Test functions with a fitted model: the median and quartiles over the seeds."
    tasks = {job.problem: job.spec.settings["search"]["task"] for job in step.inputs("search")}
    with panels(gallery, "searches", caption, len(tasks)) as grid:
        for axes, (problem, task) in zip(grid, tasks.items(), strict=True):
            curves, optimum = plays.curves.query("problem == @problem"), PROBLEMS[task]().optimum
            label = "best value"
            if optimum is not None:
                curves = curves.assign(value=(curves["value"] - optimum).abs().clip(1e-9))
                label = "distance from the optimum"
                axes.set_yscale("log")
            bands(gallery, axes, quantiles(curves, 0.25, 0.75))
            axes.set(title=problem, xlabel="evaluations", ylabel=label)


def regret(gallery: Gallery, plays: Plays, name: str, problems: list[str]) -> None:
    caption = "Cumulative regret: the median and the 10% to 90% band over paths, with guide slopes."
    with panels(gallery, name, caption, len(problems), 3) as grid:
        for axes, problem in zip(grid, problems, strict=True):
            paths, summary = (
                plays.paths[problem],
                quantiles(plays.curve(problem, "regret"), 0.1, 0.9),
            )
            bands(gallery, axes, summary)
            ends = summary[summary["x"] == paths.steps].set_index("method")["value"]
            t, end = np.array([1 / 30, 1]), 1.6 * ends.get("gp_ucb", ends.min())
            axes.plot(t * paths.steps, end * t**0.5, "--", color=INK, label="slope 1/2")
            if paths.nu:
                older = older_exponent(paths.nu, paths.dimension)
                axes.plot(
                    t * paths.steps, end * t**older, ":", color=INK, label="older bound's slope"
                )
            axes.set(title=problem, xlabel="step", ylabel="regret", xscale="log", yscale="log")


def information(gallery: Gallery, plays: Plays, problem: str) -> None:
    caption = (
        "Left: information gain (median, 10% to 90%). Right: GP-UCB's median regret under the "
        "bound from its own information gain, and from that of maximum variance reduction."
    )
    paths, gains = plays.paths[problem], quantiles(plays.curve(problem, "information"), 0.1, 0.9)
    t, played = np.unique(gains["x"]), set(gains["method"])
    with panels(gallery, "information", caption, 1 + ("gp_ucb" in played)) as grid:
        bands(gallery, grid[0], gains[gains["method"].isin({"gp_ucb", "mvr"} & played or played)])
        alone = np.log1p(t / paths.noise_variance) / 2
        grid[0].plot(t, alone, "-.", color=MUTED, label="one point, repeated")
        grid[0].set(title=problem, xlabel="step", ylabel="information gain (nats)", xscale="log")
        for axes in grid[1:]:
            own = plays.curve(problem, "regret")
            bands(gallery, axes, quantiles(own[own["method"] == "gp_ucb"], 0.1, 0.9))
            betas = [grid_beta(time, paths.side**paths.dimension) for time in t]
            for method in sorted({"gp_ucb", "mvr"} & played):
                gain = gains.loc[gains["method"] == method, "value"].to_numpy()
                label = f"bound from {'its own' if method == 'gp_ucb' else 'the MVR'} gain"
                bound = regret_bound(t, betas, gain, paths.noise_variance)
                axes.plot(t, bound, "--", color=gallery.colour(method), label=label)
            axes.set(
                title="The inequality", xlabel="step", ylabel="regret", xscale="log", yscale="log"
            )


def queries(gallery: Gallery, step: Step, problem: str) -> None:
    jobs = [
        j for m in ("gp_ucb", "mvr") for j in step.inputs("play", problem=problem, method=m)[:1]
    ]
    if not jobs or not (jobs[0] / "pictures/example.npz").exists():
        return
    caption = "The first path and the final posterior (mean ± 2 sd), over where each rule asked."
    layout = {"sharex": True, "sharey": "row", "height_ratios": (2, 1)}
    with gallery.figure("queries", caption, 2, len(jobs), size=(4.8, 2.2), **layout) as grid:
        for job, top, bottom in zip(jobs, grid, grid[len(jobs) :], strict=False):
            found, colour = np.load(job / "pictures/example.npz"), gallery.colour(job.method)
            x, mean, sd = np.linspace(0, 1, len(found["path"])), found["mean"], found["sd"]
            top.fill_between(
                x, mean - 2 * sd, mean + 2 * sd, color=colour, alpha=0.3, label="posterior"
            )
            top.plot(x, found["path"], color=INK, linewidth=1, label="path")
            top.set(title=gallery.label(job.method), ylabel="value")
            top.legend()
            bottom.hist(x, min(len(x), 64), weights=found["counts"], color=colour, log=True)
            bottom.set(xlabel="input", ylabel="queries")


def condition(gallery: Gallery, plays: Plays) -> None:
    caption = "The Matern kernels that the theorem covers, and those of this run."
    ran = {(paths.dimension, paths.nu) for paths in plays.paths.values() if paths.nu}
    with gallery.figure("condition", caption) as (axes,):
        d, top = np.linspace(0.5, 12, 100), math.ceil(max([5, *(nu for _, nu in ran)])) + 0.5
        axes.fill_between(d, 1 + np.sqrt(1 + d), top, color=MUTED, alpha=0.25, label="covered")
        axes.scatter([d for d, _ in ran], [nu for _, nu in ran], color=INK, label="run here")
        axes.set(
            title="2 nu + d ≤ nu²", xlabel="dimension d", ylabel="smoothness nu", ylim=(0, top)
        )
        axes.legend(loc="lower right")
