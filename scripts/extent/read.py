"""Parse the user's file once, and warn of what was dropped."""

import logging
from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.extent.cloud_files import read_clouds
from optatlas.extent.widths import Cloud
from optatlas.pipeline.step import Step

log = logging.getLogger("optatlas.extent")


def main(step: Step) -> None:
    columns, label = step.optional("columns", tuple[str, ...]), step.optional("cloud_id", str)
    read = read_clouds(step.setting("file", Path), columns, label, step.optional("key", str))
    for warning in read.warnings:
        log.warning("%s", warning)
    for i, points in enumerate(read.points.values()):
        np.save(step / f"clouds/{i}.npy", points)
    rank = max(Cloud(points).frame.rank for points in read.points.values())
    about = {"names": list(read.points), "columns": read.columns, "warnings": read.warnings}
    write_json(step / "reading.json", about | {"rank": rank})
