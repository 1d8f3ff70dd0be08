"""Which probed run is delivered and drawn."""

from optatlas.core.errors import InputError
from optatlas.core.files import read_json
from optatlas.pipeline.step import Finished, Step


def ranked_runs(step: Step) -> list[tuple[Finished, float]]:
    """The probed runs and their validation losses: the delivered one, then the rest, best first."""
    if saved := step.inputs("saved") or step.inputs("widths"):
        return [(saved[0], 0.0)]
    metrics, pilot = step.metrics(), step.input("probe", method="adamw")
    losses = metrics[metrics["metric"] == "validation_loss"].set_index("method")["value"]
    if not read_json(pilot / "recording/run.json")["constants"]:
        raise InputError("the loss did not fall under everyday AdamW; lower lr, or raise steps")
    wanted = step.setting("candidates", list[str])
    runs = [(job, float(losses[job.method])) for job in step.inputs("probe")]
    return sorted(runs, key=lambda run: (run[0].method not in wanted, run[1]))
