"""The trials that a search stored."""

from pathlib import Path

from optatlas.core.files import read_json
from optatlas.training.tuning import Trial


def trials_of(folder: Path) -> list[Trial]:
    stored = read_json(folder / "runs/trials.json")["trials"]
    return [Trial(trial["lr"], trial["options"], float(trial["loss"])) for trial in stored]
