"""Measure saved gradients."""

from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.gradients import gradient_files, read_gradients
from optatlas.pipeline.step import Step
from optatlas.studies.adamw_l1.recording import record
from optatlas.training.l1.records import WHOLE, Row, array_sums, rows_of


def main(step: Step) -> None:
    source, rows = step.setting("file", Path), list[Row]()
    for number, file in gradient_files(source).items():
        gradients = read_gradients(file)
        rows += rows_of(number, list(gradients), array_sums(gradients.values()))
    if not any(row.group == WHOLE and np.isfinite(row.density) for row in rows):
        raise InputError(
            f"{source}: every gradient is zero or not finite; save them before zero_grad"
        )
    record(step, rows, gradients.values(), step.problem)
