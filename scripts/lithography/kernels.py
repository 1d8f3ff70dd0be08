"""Compute the optical kernels, or read the user's, with a series of focus planes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.lithography.kernel_files import read_kernels, read_source, save_kernels
from optatlas.lithography.optics import abbe_kernels, coherent_kernels, compute_kernels, source_map
from optatlas.lithography.settings import Optics
from optatlas.pipeline.step import Step

FOCUS_SHARES = (0.5, 1, 1.5, 2)


def main(step: Step) -> None:
    optics = step.setting("optics", Optics)
    if file := step.optional("file", Path):
        kernels = read_kernels(file, optics)
        planes = {"in focus": kernels.focus, "defocused": kernels.defocus}
    else:
        picture = step.optional("source", Path)
        source = read_source(picture) if picture else source_map(optics)
        np.savez(step / "pictures/source.npz", source=source, sigma=optics.sigma_out)
        kernels = compute_kernels(optics, source)
        planes = {"0 nm": kernels.focus}
        for z in (share * optics.defocus for share in FOCUS_SHARES):
            planes[f"{z:g} nm"] = coherent_kernels(
                abbe_kernels(optics, z, source), optics.kernel_count
            )
    save_kernels(step / "kernels.npz", kernels)
    for number, stack in enumerate(planes.values()):
        save_kernels(
            step / f"planes/{number}.npz", replace(kernels, focus=stack, defocus=stack[:1])
        )
    write_json(step / "planes.json", {"planes": list(planes)})
