"""Put a split layout's mask together, and cut it into the distinct pieces that are scored."""

from optatlas.core.files import write_json
from optatlas.lithography.blocks import assembled, finished_pieces, join_crosses
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Corners
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.splitting import (
    cpu_seconds,
    load_layers,
    load_split,
    save_layers,
)
from optatlas.studies.lithography.stored import load_items


def main(step: Step) -> None:
    (item,) = load_items(step.input("generate"))
    grid, cells, crosses = load_split(step.input("split"))
    layers = item.layout.target.corners, Corners.total([])
    if seams := step.inputs("seam"):  # the uncorrected mask has none
        layers = assembled(crosses, {job.problem: load_layers(job) for job in seams})
        layers = join_crosses(grid, cells, layers, step.setting("rules", MaskRules))
    save_layers(step / "mask.npz", layers)
    placed = []
    for place, piece in finished_pieces(item.layout, grid, cells, layers):
        if not (step / f"finished/{piece.key}.npz").exists():
            piece.save(step / "finished")
        placed.append(place)
    write_json(step / "placed.json", {"placed": placed, "unit": item.unit})
    jobs = step.inputs("block") + seams
    for _ in step.seeds():
        step.measure("time", sum(job.record["seconds"] for job in jobs), "s", timed=True)
        step.measure("cpu_time", sum(map(cpu_seconds, jobs)), "s", timed=True)
