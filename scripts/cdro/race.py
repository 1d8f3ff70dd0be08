"""Time CdRO and full fine-tuning in turns, so that a busy machine slows both alike."""

import math

import numpy as np

from optatlas.core.checkpoints import checkpointing
from optatlas.pipeline.step import Step
from optatlas.studies.cdro.measuring import start_folder
from optatlas.studies.cdro.timing import race
from optatlas.training.cdro.preparing import Data
from optatlas.training.cdro.settings import Effort


def main(step: Step) -> None:
    start, effort = step.input("prepare"), step.setting("effort", Effort)
    folder = start_folder(start.folder, step.problem, start.seeds[0])
    data, turns = Data.load(folder / "data.json"), step.setting("turns", int)
    with checkpointing(step.checkpoints, math.inf):  # a resumed run could not be timed
        seconds, _ = race(folder / "model", data, effort, turns, step.device)
    np.save(step / "seconds.npy", seconds)
