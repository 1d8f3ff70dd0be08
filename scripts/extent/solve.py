"""Find one method's kernels, and validate them. A network is trained on generated clouds first."""

import time
from statistics import fmean

import numpy as np

from optatlas.core.files import read_json
from optatlas.core.seeds import derive_seed
from optatlas.extent.kernels import KernelMethod, Task, find_kernel
from optatlas.extent.settings import NetworkSpec
from optatlas.pipeline.step import Step
from optatlas.studies.extent.keys import Tuned
from optatlas.studies.extent.stored import stored


def main(step: Step) -> None:
    read, size, method = step.input("read"), step.setting("size", int), step.method(KernelMethod)
    about = read_json(read / "reading.json")
    for seed in step.seeds():
        network = None
        if architecture := step.optional("network", Tuned):
            from optatlas.extent.training import train_network

            tuned = step.setting("tuned", bool)
            dimension = max(about["rank"], 2) if tuned else len(about["columns"])
            spec = NetworkSpec(**dict(architecture), dimension=dimension, size=size, tuned=tuned)
            spec = spec.replace(extremes=spec.extremes and tuned)
            network = train_network(spec, seed, step.device)
            network.save(step / "network")
        kernels, errors, seconds = [], [], 0.0
        for _, cloud in stored(read):
            start = time.process_time()
            kernels.append(find_kernel(method, Task(cloud, size, seed, network)))
            seconds += time.process_time() - start
            errors.append(cloud.width_error(kernels[-1], derive_seed(seed, "validate")))
        np.savez(step / "kernels.npz", *kernels)
        step.measure("validation_width_error", fmean(errors))
        step.measure("time", seconds, "s", timed=True)
