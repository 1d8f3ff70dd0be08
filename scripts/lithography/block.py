"""Correct one block with its margin, and keep the mask inside the block."""

import time

from optatlas.lithography.blocks import block_layout
from optatlas.lithography.settings import Correction
from optatlas.lithography.task import MaskMethod, MaskTask
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.splitting import piece_of, save_layers
from optatlas.studies.lithography.stored import kernels_of, network_name


def main(step: Step) -> None:
    method, kernels, piece = step.method(MaskMethod), kernels_of(step), piece_of(step)
    correction, start = step.setting("correction", Correction), time.process_time()
    layout = block_layout(piece, kernels.window, fast=bool(correction.fast))
    for seed in step.seeds():
        network = next((job / network_name(seed) for job in step.inputs("train")), None)
        mask = method(MaskTask(layout, kernels, correction, seed, step.device, network))
        layers = [shapes.corners.clipped(*piece.box) for shapes in (mask.main, mask.assists)]
        save_layers(step / "mask.npz", layers, time.process_time() - start)
