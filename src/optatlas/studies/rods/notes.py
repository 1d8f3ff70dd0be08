"""The notes and warnings of a case."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.report.wording import number
from optatlas.studies.rods.screening import Screening
from optatlas.studies.rods.wording import percent

FEW_SEEDS, FEW_BAD = 100, 100


def notes(view: Screening) -> Iterator[str]:
    steering, window = view.thresholds.steering, view.thresholds.sigmas
    sigmas = view.screened["sigmas"]
    yield (
        f"Euler took {len(sigmas)} steps from σ = {number(sigmas[0])} to {number(sigmas[-1])}. The "
        f"curvature index was taken at {len(window)} of them, from {number(window[0])} to "
        f"{number(window[-1])}, with radius {number(steering.radius)}."
    )
    risk, rate = "the greatest index, in medians of its step", steering.flag_rate
    if view.method == "two_pass":
        risk = f"the final residual at σ = {number(steering.residual_sigma)}"
        rate = steering.repair_rate
    aim = f"is set to flag {percent(rate)} of samples, good or bad"
    if view.method == "rods_constant":
        risk, aim = "the greatest index", aim if steering.epsilon is None else "is your epsilon"
    yield f"The risk is {risk}. Its threshold, {number(view.threshold)}, {aim}."
    if np.isnan(view.labels).all():
        alike = pd.DataFrame(view.scores).rank().corr()["curvature"].round(2).map(number)
        yield (
            f"The index's rank correlation is {alike['residual']} with the final residual, and "
            f"{alike['trajectory_variance']} with the trajectory's variance. These simpler "
            "detectors are in risk.csv too, and can be the better ones."
        )
        return
    if np.nansum(view.labels) < FEW_BAD:
        yield f"With under {FEW_BAD} hallucinated samples, the rates are rough."
    if not view.repairs:
        yield "Your labels are of the plain samples, so they give no correction rate."


def cautions(view: Screening) -> Iterator[str]:
    if view.method == "heun_reject":
        yield (
            "The delivered samples are Heun's, and those of highest residual were drawn again from "
            "other noise. To keep unflagged samples as they are, set method to rods or two_pass."
        )
    if view.thresholds.seeds < FEW_SEEDS:
        yield (
            f"The thresholds rest on {view.thresholds.seeds} seeds, where 500 are advised, so the "
            "flags are rough. Raise calibration once, and reuse the result with thresholds."
        )
