"""Run one procedure on the user's problem, and certify where it ends."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.firstorder.decrease.advice import safe_steps
from optatlas.firstorder.decrease.driver import Descent, descend
from optatlas.firstorder.decrease.problems import LowRank, SampledPhase
from optatlas.firstorder.decrease.task import Procedure
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.studies.generalized_smoothness.inputs import Posed, pose
from optatlas.studies.generalized_smoothness.keys import DecreaseCase
from optatlas.studies.shared.firstorder.runs import (
    ARTEFACTS,
    OUTCOME,
    skipping,
    trace,
    write_columns,
)


def main(step: Step) -> None:
    case, procedure = step.setting("case", DecreaseCase), step.method(Procedure)
    limits = {key: getattr(case, key) for key in ("calls", "seconds", "max_products")}
    for seed in step.seeds():
        posed = pose(case, step.device)
        with skipping(step):
            found = descend(
                posed.landscape, procedure, eps=posed.eps, gamma=posed.gamma, seed=seed, **limits
            )
            save(step, posed, found)


def save(step: Step, posed: Posed, found: Descent) -> None:
    folder, certificate, points = step / ARTEFACTS, found.certificate, found.trace
    write_json(folder / "safe_steps.json", steps := safe_steps(posed.landscape))
    write_columns(folder / "trace.csv", points)
    np.save(folder / "solution.npy", found.x.reshape(posed.shape))
    quality = judge_fit(folder, posed, found)
    more = {"status": found.status, "oracle_calls": found.counts, "broken_promises": found.broken}
    shaped = certificate.direction.reshape(posed.shape)
    replace(certificate, direction=shaped).save(folder / "certificate.json", **more, **quality)

    keys = ("loss", "gradient_norm", "least_eigenvalue")
    figures = {key: getattr(certificate, key) for key in keys} | quality
    figures |= {"oracle_calls": sum(found.counts.values()), "certified": found.certified}
    for metric, value in figures.items():
        step.measure(metric, value)
    step.measure("time", points["seconds"][-1], "s", timed=True)
    for metric in keys[:2]:
        trace(step, metric, points[metric], {"oracle calls": points["calls"] + 1})

    warnings = list(certificate.warnings)
    if found.broken:
        cause = "rho1 is too small, or " * bool(posed.landscape.rho1)
        warnings.append(
            f"{found.broken:,} of {len(found.ledger):,} calls fell short of their promised "
            f"decrease: {cause}the loss is noisy or not smooth."
        )
    if found.certified and not len(found.ledger) and (steps["hessian_norm"] or 0) < posed.gamma:
        warnings.append("The whole Hessian is below gamma here, so the verdict says little.")
    notes = [posed.about, *found.notes]
    notes += [f"The {key.replace('_', ' ')} is {value:.4g}." for key, value in quality.items()]
    words = {"verdict": certificate.verdict, "reason": certificate.reason, "status": found.status}
    outcome = {"first": points["loss"][0], "notes": notes, "warnings": warnings}
    write_json(step / OUTCOME, figures | words | outcome)


def judge_fit(folder: Path, posed: Posed, found: Descent) -> dict[str, float]:
    """How well the data is explained, since a certificate is only local."""
    objective = posed.landscape.objective
    if isinstance(objective, LowRank):
        axes, lengths, _ = np.linalg.svd(found.x.reshape(posed.shape), full_matrices=False)
        axes *= np.sign(axes[np.abs(axes).argmax(0), range(len(lengths))])
        columns = ["feature", *(f"component {j + 1}" for j in range(len(lengths)))]
        rows = [[name, *row] for name, row in zip(posed.names, axes.tolist(), strict=True)]
        write_table(folder / "components.csv", columns, rows)
        write_columns(folder / "variances.csv", {"variance": lengths**2})
    if isinstance(objective, LowRank | SampledPhase):
        return {"relative_residual": (max(found.certificate.loss, 0) / objective.magnitude) ** 0.5}
    return {}
