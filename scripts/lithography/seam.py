"""Join the masks of the blocks around one corner, and heal the seams between them."""

import time

from optatlas.lithography.blocks import Placed, assembled
from optatlas.lithography.seams import heal
from optatlas.lithography.settings import Correction
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.splitting import load_layers, piece_of, save_layers
from optatlas.studies.lithography.stored import kernels_of


def main(step: Step) -> None:
    start, kernels, piece = time.process_time(), kernels_of(step), piece_of(step)
    masks = {job.problem: load_layers(job) for job in step.inputs("block")}
    joined = assembled(step.setting("blocks", list[Placed]), masks)
    axes, correction = step.setting("axes", list[int]), step.setting("correction", Correction)
    layers = heal(piece, joined, axes, kernels, correction, step.device)
    save_layers(step / "mask.npz", layers, time.process_time() - start)
