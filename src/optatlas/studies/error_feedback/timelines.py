"""The runs on real ranks, with the time that each would take on the stated link."""

import numpy as np
import pandas as pd

from optatlas.core.errors import InputError
from optatlas.pipeline.step import Step
from optatlas.training.compression.links import Hook


def hook_labels(step: Step) -> dict[str, str]:
    return {job.method: Hook.parse(job.method).label for job in step.inputs("ranks")}


def timelines(step: Step) -> pd.DataFrame:
    """A row for each method, seed and step ``x``: validation_loss, bytes and seconds."""
    if (curves := step.curves()).empty:
        raise InputError(
            "every trial diverged; lower tuning.rate, or look for NaN in the validation data"
        )
    table = curves.pivot(index=["method", "seed", "x"], columns="metric", values="value")
    table, ranks = table.reset_index(), step.setting("workers", int)
    speed = step.setting("link_mbps", float)
    sending = [
        Hook.parse(name).link_seconds(sent, ranks, speed)
        for name, sent in zip(table["method"], table["bytes"], strict=True)
    ]
    return table.assign(seconds=table["computing"] + sending)


def target_loss(step: Step, table: pd.DataFrame) -> float:
    """By default what uncompressed training reaches in half its steps, on its slowest seed. The
    others then have twice as many steps to get there."""
    if (stated := step.optional("target_loss", float)) is not None:
        return stated
    rows = table[table["method"] == "all-reduce"]
    early = rows[rows["x"] <= max(rows["x"].max() / 2, rows["x"].min())]
    if not np.isfinite(target := early.groupby("seed")["validation_loss"].min().max()):
        raise InputError("training diverged without compression; lower tuning.rate")
    return float(target)
