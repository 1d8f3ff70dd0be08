"""Refine from each network's start and from the drawn layout, at growing budgets."""

import time
from collections import defaultdict
from dataclasses import replace

import numpy as np

from optatlas.core.files import write_json
from optatlas.lithography.edge_ilt import edge_ilt
from optatlas.lithography.manufacture import count_shots
from optatlas.lithography.scoring import score_mask
from optatlas.lithography.settings import Correction
from optatlas.lithography.task import MaskTask
from optatlas.lithography.tokman import network_alone, paths, tokman
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.stored import kernels_of, load_items, network_name


def main(step: Step) -> None:
    kernels, correction = kernels_of(step), step.setting("correction", Correction)
    items = load_items(step.input("generate"))[: step.setting("clips", int)]
    trained = {job.folder.name: job for job in step.inputs("train")}
    for seed in step.seeds():
        keys = step.setting("starts", dict[str, str])
        starts = {name: trained[key] / network_name(seed) for name, key in keys.items()}
        rows, budgets = [], step.setting("budgets", list[int])
        first = MaskTask(items[0].layout, kernels, correction, network=starts["network"])
        passes(step, first)  # before any timing, since a first call sets libraries up
        for clip, item in enumerate(items):
            for start, network in {**starts, "edge_ilt": None}.items():
                task = MaskTask(item.layout, kernels, correction, seed, step.device, network)
                for budget in [0] * bool(network) + budgets:
                    rows.append(
                        {"method": start, "clip": clip, "steps": budget} | attempt(task, budget)
                    )
        write_json(step / f"attempts/{seed}.json", {"rows": rows})
        trace(step, rows)


def attempt(task: MaskTask, budget: int) -> dict[str, float]:
    method = edge_ilt if task.network is None else tokman if budget else network_alone
    task = replace(task, correction=task.correction.replace(steps=budget or None))
    start = time.perf_counter() if task.device != "cpu" else time.process_time()
    mask = method(task)
    seconds = (time.perf_counter() if task.device != "cpu" else time.process_time()) - start
    score = score_mask(mask.shapes, task.layout, task.kernels, defects=False)
    cost = score.l2 + task.correction.band_weight * score.pvb
    return {"l2": score.l2, "cost": cost, "seconds": seconds, "shots": count_shots(mask.shapes)}


def trace(step: Step, rows: list[dict]) -> None:
    groups = defaultdict(list)
    for row in rows:
        groups[row["method"], row["steps"]].append([row["l2"], row["cost"], row["seconds"]])
    for (method, steps), values in groups.items():
        l2, cost, seconds = np.mean(values, 0)
        for metric, value in (("l2", l2), ("cost", cost)):
            step.trace(metric, [value], "nm²", x_name="steps", x=[steps], method=method)
            step.trace(
                metric, [value], "nm²", x_name="seconds", x=[seconds], method=method, timed=True
            )


def passes(step: Step, task: MaskTask) -> None:
    """Keep the first clip's offsets after each denoising pass, for a figure."""
    tokens, path = next(paths(task))
    outline = tokens.outline
    np.savez(
        step / "passes.npz", points=outline.points, starts=outline.starts, offsets=np.stack(path)
    )
