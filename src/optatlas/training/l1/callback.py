"""The gradient probe as a callback of the Hugging Face Trainer."""

from pathlib import Path
from typing import Any

from optatlas.core.errors import require
from optatlas.training.l1.probe import GradientProbe


def probe_callback(path: Path | str = "probe.csv", every: int = 10) -> Any:
    """Probe the gradients of a ``Trainer`` of transformers.

    Args:
        path: The CSV file that the first process writes as training ends.
        every: Steps between records.

    Returns:
        A ``TrainerCallback``.
    """

    class ProbeCallback(require("transformers", "hub").TrainerCallback):  # type: ignore[misc]
        def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
            optimizer = getattr(given["optimizer"], "optimizer", given["optimizer"])
            self.probe = GradientProbe(given["model"], optimizer, every)
            self.probe.step = state.global_step

        def on_train_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
            self.probe.detach()
            if state.is_world_process_zero:
                self.probe.save(path)

    return ProbeCallback()
