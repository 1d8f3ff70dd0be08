"""Export an exact answer, or else the one with the best masses, and measure it afresh."""

import numpy as np
from scipy import sparse

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.core.intervals import exact
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import best_first
from optatlas.report.wording import number
from optatlas.studies.semidiscrete_ot.exports import export
from optatlas.studies.semidiscrete_ot.problems import user_problem
from optatlas.transport.bans import Banning
from optatlas.transport.quality import Quality, assess, plan_of
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.source_files import Customers
from optatlas.transport.sphere import GreatCircle

TEST_POINTS, POOR, CLEAR = 2**20, 0.02, 1.25


def describe(label: str, problem: Problem, quality: Quality, *, optimal: bool) -> str:
    cost = f"{quality.cost:.5g}" + f" ± {number(quality.cost_error)}" * bool(quality.cost_error)
    mean = f"distance of {cost} km" if isinstance(problem.cost, GreatCircle) else f"cost of {cost}"
    if optimal:
        sentence = f"{label} found the optimum, at a mean {mean}."
    else:
        noise = f" (noise alone gives {number(100 * quality.noise_floor)}%)"
        sentence = (
            f"{label} leaves {number(100 * quality.mass_error)}% of the mass misplaced"
            f"{noise * bool(quality.noise_floor)}, at a mean {mean}."
        )
    if optimal and problem.has_room:
        full = (quality.masses >= problem.limits * (1 - 1e-6)).sum()
        sentence += f" Sites that are full: {full:,} of {problem.count:,}."
    return sentence


def about_cost(problem: Problem) -> str:
    if isinstance(problem.cost, GreatCircle):
        return "The cost is the great-circle distance in km."
    if isinstance(problem.cost, Banning):
        return f"The cost is your own. Values of {problem.cost.threshold:.3g} or more are bans."
    return f"The cost is the straight distance in the file's units, to the power {problem.cost:g}."


def main(step: Step) -> None:
    points, problem = user_problem(step)
    jobs = {job.method: job / "outcome" for job in step.inputs("exact") + step.inputs("solve")}
    skipped = [folder / "skipped.json" for folder in jobs.values()]
    reasons = list(dict.fromkeys(read_json(path)["reason"] for path in skipped if path.exists()))
    errors = best_first(metrics := step.metrics(), "validation_mass_error")
    if errors.empty:
        advice = "; leave method unset to get one that applies" if len(jobs) == 1 else ""
        raise InputError("; ".join(reasons) + advice)
    proven = set(metrics.query("metric == 'exact' and value > 0")["method"])
    method, baseline = pair = Matchup.pick(sorted(errors.index, key=lambda m: m not in proven))
    potentials, plan = np.load(jobs[method] / "potentials.npy"), None
    if isinstance(problem.source, Customers):
        saved = jobs[method] / "plan.npz"
        plan = sparse.load_npz(saved) if saved.exists() else plan_of(problem, potentials)
    seed = derive_seed(step.setting("seed", int), "test")
    quality = assess(problem, potentials, TEST_POINTS, seed, step.device, plan=plan)

    notes = [read_json(step.input("read") / "reading.json")["reading"], about_cost(problem)]
    notes += export(step, points, problem, potentials, quality, plan)
    masses = {"wanted": problem.limits, "achieved": quality.masses, "ceilings": problem.has_room}
    write_json(step / "masses.json", masses)
    name = step.input("read").problem
    for metric in ("mass_error", "noise_floor", "cost", "cost_error"):
        step.measure(metric, getattr(quality, metric), method=method, problem=name)

    sentence = describe(step.labels[method], problem, quality, optimal=method in proven)
    if baseline:
        sentence += (
            f" On validation it left {number(100 * errors[method])}% misplaced, and the next best "
            f"({step.labels[baseline]}) {number(100 * errors[baseline])}%."
        )
    if method not in proven:
        notes += [f"Not run: {reason}." for reason in reasons]
        notes.append("A small mass error does not prove that few points go to a wrong site.")
    warnings = []
    if plan is not None and (split := int((np.bincount(plan.row) > 1).sum())):
        warnings.append(
            f"To keep to the sites' weights, {split:,} of the source's rows are split between "
            "sites; see fraction in assignments.csv."
        )
    if quality.mass_error > quality.noise_floor + POOR:
        remedy = "Raise samples."
        if plan is not None:
            remedy = "This method sends each row whole to one site; simplex can split a row."
        elif isinstance(problem.cost, Banning):
            remedy = "Raise samples, and check that any bans leave each site enough to serve."
        warnings.append(
            f"The cells miss their weights by {quality.mass_error:.1%} in all. {remedy}"
        )
    headline = Headline("Mass error (total variation)", exact(100 * quality.mass_error), "%")
    if isinstance(problem.cost, GreatCircle) and method in proven:
        headline = Headline("Mean distance to the site", exact(quality.cost), "km")
    outcome = pair.by_margin(errors, CLEAR)
    score = Score("validation_mass_error", "Share of the mass misplaced, on validation")
    pair.findings(headline, outcome, sentence, notes=notes, warnings=warnings, score=score).save(
        step.public
    )
