"""Which probed run is delivered and drawn."""

from optatlas.core.errors import InputError
from optatlas.core.files import read_json
from optatlas.pipeline.step import Finished, Step
from optatlas.report.metrics import best_first


def ranked_runs(step: Step) -> list[tuple[Finished, float]]:
    """Each method's first probed run and mean validation loss: the delivered one, then the rest,
    best first."""
    if saved := step.inputs("saved") or step.inputs("widths"):
        return [(saved[0], 0.0)]
    for pilot in step.inputs("probe", method="adamw"):
        if not read_json(pilot / "recording/run.json")["constants"]:
            raise InputError("the loss did not fall under everyday AdamW; lower lr, or raise steps")
    wanted, losses = (
        step.setting("candidates", list[str]),
        best_first(step.metrics(), "validation_loss"),
    )
    runs = [(step.inputs("probe", method=str(name))[0], loss) for name, loss in losses.items()]
    return sorted(runs, key=lambda run: run[0].method not in wanted)
