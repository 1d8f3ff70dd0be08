"""Export the lowest run; among those that a trial could not tell apart, a certified one."""

import logging
import shutil

from optatlas.core.files import read_json
from optatlas.core.intervals import exact
from optatlas.numerics.certificate import STATIONARY
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number

log = logging.getLogger("optatlas.transport")


def main(step: Step) -> None:
    jobs = {job.method: job for job in step.inputs("solve")}
    found = {name: read_json(job / "artefacts/certificate.json") for name, job in jobs.items()}
    gain = max(read_json(job / "run.json")["gain"] for job in jobs.values())
    lowest = min(certificate["loss"] for certificate in found.values())

    def rank(name: str) -> tuple[bool, bool, float]:
        excess = found[name]["loss"] - lowest
        return excess > gain, found[name]["verdict"] != STATIONARY, excess

    method, baseline = pair = Matchup.pick(sorted(jobs, key=rank))
    shutil.copytree(jobs[method] / "artefacts", step.public, dirs_exist_ok=True)
    shutil.copy(jobs[method] / "paths.npz", step / "paths.npz")
    best, run = found[method], read_json(jobs[method] / "run.json")
    sentence = f"{step.labels[method]} ends at F = {best['loss']:.6g}: {best['verdict']}."
    if baseline:
        rival = found[baseline]
        sentence += f" {step.labels[baseline]} ends at {rival['loss']:.6g}: {rival['verdict']}."
    warnings = best["warnings"]
    if run["unbounded"]:
        warnings.insert(
            0, "F seems to fall without bound: check its sign, or confine the particles."
        )
    elif best["verdict"] != STATIONARY:
        warnings.insert(0, best["reason"] + " The steps ran out; raise steps." * run["spent"])
    for warning in warnings:
        log.warning("%s", warning)
    notes = [
        run["reading"],
        best["reason"],
        f"The tolerances are {number(best['eps'])} on the gradient and {number(best['gamma'])} on "
        f"the curvature, for a length of {number(best['length'])} over which F changes by "
        f"{number(best['unit'])}. A local certificate does not prove a global minimum.",
    ]
    pair.findings(
        Headline(f"F ({best['verdict']})", exact(best["loss"])),
        pair.by_rank(lambda name: rank(name)[:2]),
        sentence,
        notes=notes,
        warnings=warnings,
        score=Score("loss", "Final F"),
    ).save(step.public)
