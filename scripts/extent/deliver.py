"""Export the kernel that was best on validation directions, and the exact shapes."""

import shutil
from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.core.intervals import exact
from optatlas.core.seeds import derive_seed
from optatlas.extent.measures import measure, write_extents, write_kernels
from optatlas.extent.shapes import Ball, Ellipsoid, Shell
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import best_first
from optatlas.report.wording import number
from optatlas.studies.extent.pictures import kernel_picture, outline
from optatlas.studies.extent.stored import stored

CLEAR, LISTED = 1.1, 50
SUMMARY = ["cloud", "points", "ball_radius", "longest_semi_axis", "shortest_semi_axis"]
SUMMARY += ["inner_radius", "outer_radius", "thinnest_width", "kernel_width_error"]


def summary(name: str, found: dict[str, Any]) -> list[Any]:
    axes, shell = found["ellipsoid"]["axes"], found["shell"]
    sizes = [
        found["ball"]["radius"],
        axes[0],
        axes[-1],
        shell["inner_radius"],
        shell["outer_radius"],
    ]
    sizes += [found["thinnest_shell"]["width"], found["kernel"]["width_error"]]
    return [name, found["points"], *map(float, sizes)]


def outlines(found: dict[str, Any]) -> dict[str, Any]:
    ball, ellipsoid, shell = found["ball"], found["ellipsoid"], found["shell"]
    return {
        "ball": outline(Ball(ball["center"], ball["radius"])),
        "ellipsoid": outline(
            Ellipsoid(ellipsoid["center"], ellipsoid["axes"], ellipsoid["rotation"])
        ),
        "shell": outline(Shell(shell["center"], shell["inner_radius"], shell["outer_radius"])),
    }


def main(step: Step) -> None:
    read = step.input("read")
    about, seed = read_json(read / "reading.json"), derive_seed(step.setting("seed", int), "test")
    errors = best_first(step.metrics(), "validation_width_error")
    method, baseline = pair = Matchup.pick(ranked := list(errors.index))
    saved = {name: np.load(step.input("solve", method=name) / "kernels.npz") for name in ranked}
    directions = step.optional("directions", tuple[tuple[float, ...], ...])
    found: dict[str, dict[str, Any]] = {}
    points = {}
    for i, (name, cloud) in enumerate(stored(read)):
        kernels = {candidate: saved[candidate][f"arr_{i}"] for candidate in ranked}
        points[name], found[name] = (
            cloud.kernel_points(kernels[method]),
            measure(cloud, kernels, directions),
        )
        error = cloud.width_error(kernels[method], seed)
        found[name]["kernel"] = {"method": method, "size": len(points[name]), "width_error": error}
        if not i:
            picture = kernel_picture(cloud, kernels[method]) | outlines(found[name])
            np.savez(step / "picture.npz", names=about["columns"], method=method, **picture)

    write_extents(step.public / "extent.json", about["columns"], found)
    write_kernels(step.public / "kernel.csv", about["columns"], points)
    rows = [summary(name, own) for name, own in found.items()]
    if "" not in found:
        write_table(step.public / "extents.csv", SUMMARY, rows)
    elif len(about["columns"]) <= 3:
        write_kernels(step.public / "kernel.ply", about["columns"], points)
    for job in step.inputs("solve"):
        if (job / "network/model.json").exists():
            shutil.copytree(job / "network", step.public, dirs_exist_ok=True)

    error = float(np.mean([own["kernel"]["width_error"] for own in found.values()]))
    step.measure("width_error", error, problem=read.problem, method=method)
    sentence = f"The shapes are exact, and enclose every point of {len(found)} clouds."
    if "" in found:
        sentence = f"The least ball has radius {found['']['ball']['radius']:.7g}."
    sentence += f" The kernel of {step.labels[method]} keeps widths to {number(100 * error)}%."
    if baseline:
        sentence += (
            f" On validation it kept them to {number(100 * errors[method])}%, and "
            f"{step.labels[baseline]} to {number(100 * errors[baseline])}%."
        )
    notes = [
        f"Coordinates: {', '.join(about['columns'])}. The clouds span {about['rank']} dimensions.",
        "The shell is that of least R² - r². The thinnest shell is a local search's upper bound.",
    ]
    cells = [[row[0], f"{row[1]:,}", *(f"{v:.7g}" for v in row[2:])] for row in rows[:LISTED]]
    columns = [column.replace("_", " ") for column in SUMMARY]
    pair.findings(
        Headline("Kernel's width error", exact(100 * error), "%"),
        pair.by_margin(errors, CLEAR),
        sentence,
        notes=notes,
        tables=[Listing("Extent, in the file's units", columns, cells)],
        score=Score("validation_width_error", "Share of the width missed, on validation"),
    ).save(step.public)
