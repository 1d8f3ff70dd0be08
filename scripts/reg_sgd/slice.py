"""Reconstruct further slices with the best candidate, and the weight or steps that it chose."""

import numpy as np

from optatlas.core.files import write_json
from optatlas.firstorder.inverse.scans import read_row
from optatlas.firstorder.inverse.task import InverseMethod, solve
from optatlas.formats.account import accounting
from optatlas.pipeline.step import Step
from optatlas.studies.reg_sgd import fitting
from optatlas.studies.reg_sgd.keys import InverseCase
from optatlas.studies.reg_sgd.reading import case_scan, needs_matrix
from optatlas.studies.shared.firstorder.runs import outcomes


def main(step: Step) -> None:
    case, runs = step.setting("case", InverseCase), outcomes(step, "fit")
    best = runs[name := min(runs, key=fitting.ranking(runs))]
    method = step.method(InverseMethod, step.input("fit", method=name))
    with accounting(quiet=True):  # a candidate's job has told of the file
        first = case_scan(case)
        for row in step.setting("rows", list[int]):
            scan = read_row(case.input, first, row)
            system = scan.system(stored=needs_matrix(case))
            options = fitting.options(case, system)
            if "weight" in best:
                options["tuning"] = options["tuning"].replace(weight=best["weight"])
            else:
                options["steps"] = best["steps"]
            found = solve(system, method, seed=case.seed, **options)
            image = found.x.reshape(fitting.shape_of(system))
            np.save(step / f"slices/{row}.npy", image.astype(np.float32))
            warnings = [line for line in scan.warnings if line not in first.warnings]
            outcome = {"residual": found.residual, "warnings": warnings}
            write_json(step / f"slices/{row}.json", outcome)
