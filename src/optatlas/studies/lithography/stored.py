"""The files that the steps hand to each other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.lithography.kernel_files import load_kernels
from optatlas.lithography.layout import Layout
from optatlas.lithography.optics import Kernels
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.slants import Slanted
from optatlas.pipeline.step import Finished, Step


@dataclass(frozen=True)
class Item:
    """One layout of a problem."""

    name: str
    layout: Layout
    cell: str = "TOP"
    unit: float = 1.0


def save_items(folder: Path, items: list[Item], warnings: list[str]) -> None:
    entries = []
    for number, item in enumerate(items):
        layout = item.layout
        drawn, target = layout.drawn, layout.target
        arrays = drawn.points, drawn.starts, target.points, target.starts, layout.origins
        true = layout.slanted
        slanted = (true.exact.points, true.exact.starts, true.edges) if true else ()
        np.savez(folder / f"layouts/{number}.npz", *arrays, *slanted)
        entries.append([item.name, item.cell, item.unit, layout.window, layout.halo])
    write_json(folder / "layouts.json", {"layouts": entries, "warnings": warnings})


def load_items(job: Finished) -> list[Item]:
    items = []
    for number, entry in enumerate(read_json(job / "layouts.json")["layouts"]):
        name, cell, unit, window, halo = entry
        with np.load(job / f"layouts/{number}.npz") as stored:
            arrays = list(stored.values())
        slanted = Slanted(Shapes(*arrays[5:7]), arrays[7]) if arrays[5:] else None
        layout = Layout(Shapes(*arrays[:2]), Shapes(*arrays[2:4]), arrays[4], window, halo, slanted)
        items.append(Item(name, layout, cell, unit))
    return items


def kernels_of(step: Step) -> Kernels:
    return load_kernels(step.input("kernels") / "kernels.npz")


def focus_series(step: Step) -> dict[str, Kernels]:
    """By its defocus in nm, a process whose focus stack is that plane's."""
    job = step.input("kernels")
    planes = read_json(job / "planes.json")["planes"]
    return {plane: load_kernels(job / f"planes/{i}.npz") for i, plane in enumerate(planes)}


def mask_name(seed: int, number: int) -> str:
    return f"masks/{seed}-{number}.gds"


def network_name(seed: int) -> str:
    return f"networks/{seed}.safetensors"
