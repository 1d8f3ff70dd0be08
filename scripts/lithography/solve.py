"""Make one method's mask for each layout and seed."""

import time

from optatlas.lithography.mask_files import ASSISTS, MAIN, write_layers
from optatlas.lithography.settings import Correction
from optatlas.lithography.task import MaskMethod, MaskTask
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.stored import kernels_of, load_items, mask_name, network_name


def main(step: Step) -> None:
    method, kernels = step.method(MaskMethod), kernels_of(step)
    items, correction = load_items(step.input("generate")), step.setting("correction", Correction)
    for seed in step.seeds():
        network = next((job / network_name(seed) for job in step.inputs("train")), None)
        start, cpu_start = time.perf_counter(), time.process_time()
        for number, item in enumerate(items):
            mask = method(MaskTask(item.layout, kernels, correction, seed, step.device, network))
            layers = {MAIN: mask.main, ASSISTS: mask.assists}
            write_layers(step / mask_name(seed, number), layers, item.cell, item.unit)
        step.measure("time", (time.perf_counter() - start) / len(items), "s", timed=True)
        step.measure("cpu_time", (time.process_time() - cpu_start) / len(items), "s", timed=True)
