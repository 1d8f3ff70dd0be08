"""Cross-validate a linear model: choose l2 if asked to, and score held-out rows."""

from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.firstorder.convex.validation import Folds
from optatlas.pipeline.step import Step
from optatlas.studies.online_to_batch.held_out import VALIDATION
from optatlas.studies.online_to_batch.keys import ConvexCase
from optatlas.studies.online_to_batch.reading import read_case


def main(step: Step) -> None:
    case = step.setting("case", ConvexCase)
    fitted, auto = read_case(case, Path(case.input)), case.l2 == "auto"
    try:
        folds = Folds(fitted.by_class or [fitted.model], case.folds, case.seed)
    except InputError as reason:
        if auto:
            raise InputError(f"l2=auto: {reason}; set l2 to a number") from None
        write_json(step / VALIDATION, {"skipped": str(reason)})
        return
    l2 = folds.choose() if auto else fitted.model.l2
    metrics = folds.held_out(None if auto else l2)
    plain = "majority" if folds.classifies else "mean"
    for name, (ours, theirs) in metrics.items():
        step.measure(f"held_out_{name}", ours, method="linear_model")
        step.measure(f"held_out_{name}", theirs, method=plain)
    found = {"l2": l2, "auto": auto, "folds": folds.count, "plain": plain, "metrics": metrics}
    write_json(step / VALIDATION, found)
