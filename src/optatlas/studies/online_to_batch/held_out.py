"""What a case's report says of its cross-validation."""

from optatlas.core.files import read_json
from optatlas.pipeline.step import Step
from optatlas.report.findings import Listing
from optatlas.report.wording import number

VALIDATION = "validation.json"
_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "accuracy, averaged over the classes",
    "rms_error": "root mean square error",
    "mean_error": "mean absolute error",
}
_PLAIN = {"majority": "the majority class", "mean": "the mean"}


def held_out(step: Step) -> tuple[list[str], list[str], list[Listing]]:
    """The notes, the warnings and the table; all empty where nothing was validated."""
    if not step.inputs("validate"):
        return [], [], []
    found = read_json(step.input("validate") / VALIDATION)
    if "skipped" in found:
        return [f"No rows were held out: {found['skipped']}."], [], []
    metrics, plain = found["metrics"], _PLAIN[found["plain"]]
    notes = [f"Each of {found['folds']} random folds was predicted by a fit to the others."]
    if found["auto"]:
        notes.append("l2 has the least held-out loss. For the table, each fit chose its own.")
    better = (
        ours > theirs if "accuracy" in n else ours < theirs for n, (ours, theirs) in metrics.items()
    )
    advice = "" if found["auto"] else "; try l2=auto and scale=true"
    warnings = [f"On held-out rows the model does no better than {plain}{advice}."] * (
        not any(better)
    )
    rows = [[_NAMES[name], *map(number, pair)] for name, pair in metrics.items()]
    return notes, warnings, [Listing("Held-out rows", ["metric", "the model", plain], rows)]
