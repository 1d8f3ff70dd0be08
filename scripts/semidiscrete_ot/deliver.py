"""Export the potentials whose masses were best on validation points, and measure them afresh."""

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.core.intervals import exact
from optatlas.core.seeds import derive_seed
from optatlas.formats.points import Points
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import best_first
from optatlas.report.wording import number
from optatlas.studies.semidiscrete_ot.problems import save_picture, user_problem
from optatlas.transport.maps import MAP, TransportMap
from optatlas.transport.quality import assess
from optatlas.transport.sites import merge, write_potentials
from optatlas.transport.sources import Samples

TEST_POINTS, POOR, CLEAR = 2**20, 0.02, 1.25


def site_names(points: Points, rows: np.ndarray) -> list[str] | None:
    table = points.table
    for i, name in enumerate(table.columns if table else ()):
        if table and table.columns.count(name) == 1 and not table.is_numeric(name):
            return [table.rows[row][i] for row in rows]
    return None


def main(step: Step) -> None:
    points, problem = user_problem(step)
    skipped = [job / "outcome/skipped.json" for job in step.inputs("solve")]
    reasons = [read_json(path)["reason"] for path in skipped if path.exists()]
    errors = best_first(step.metrics(), "validation_mass_error")
    if errors.empty:
        raise InputError(f"{reasons[0]}; leave method unset to get one that applies")
    method, baseline = pair = Matchup.pick(errors.index)
    potentials = np.load(step.input("solve", method=method) / "outcome/potentials.npy")
    seed = derive_seed(step.setting("seed", int), "test")
    quality = assess(problem, potentials, TEST_POINTS, seed, step.device)

    write_potentials(step.public / "potentials.csv", points, problem, potentials, quality)
    rows = merge(points.coordinates, points.weights).first_rows
    power = None if callable(problem.cost) else problem.cost
    saved = TransportMap(
        points.names, problem.sites, potentials, rows + 1, site_names(points, rows), power
    )
    saved.save(step.public / MAP)
    save_picture(step / "pictures/picture.npz", problem, potentials, points.names)
    write_json(step / "masses.json", {"wanted": problem.weights, "achieved": quality.masses})
    name = step.input("read").problem
    for metric in ("mass_error", "noise_floor", "cost", "cost_error"):
        step.measure(metric, getattr(quality, metric), method=method, problem=name)

    sentence = (
        f"{step.labels[method]} leaves {number(100 * quality.mass_error)}% of the mass misplaced"
        + (
            f" (noise alone gives {number(100 * quality.noise_floor)}%)"
            if quality.noise_floor
            else ""
        )
        + f", at a mean cost of {quality.cost:.5g} ± {number(quality.cost_error)}."
    )
    if baseline:
        sentence += (
            f" On validation it left {number(100 * errors[method])}%, and the next best "
            f"({step.labels[baseline]}) {number(100 * errors[baseline])}%."
        )
    reading = read_json(step.input("read") / "reading.json")
    warnings = reading["warnings"]
    if quality.mass_error > quality.noise_floor + POOR:
        remedy = "Raise samples."
        if isinstance(problem.source, Samples):
            remedy = (
                "A row of the source goes whole to one site: bring more rows, or raise samples."
            )
        warnings.append(
            f"The cells miss their weights by {quality.mass_error:.1%} in all. {remedy}"
        )
    notes = [
        reading["reading"],
        *(f"Not run: {reason}." for reason in reasons),
        "Distances are Euclidean in the file's units unless you gave a cost. A small mass error "
        "does not prove that few points go to a wrong site.",
    ]
    pair.findings(
        Headline("Mass error (total variation)", exact(100 * quality.mass_error), "%"),
        pair.by_margin(errors, CLEAR),
        sentence,
        notes=notes,
        warnings=warnings,
    ).save(step.public)
