"""Train the user's model with the probe attached."""

from dataclasses import asdict, dataclass

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.pipeline.step import Step
from optatlas.studies.adamw_l1.probing import gradients_of
from optatlas.studies.adamw_l1.recording import record
from optatlas.studies.shared.corpora.workloads import Workloads
from optatlas.training.batches import Batches
from optatlas.training.l1.recipes import Recipe, RecipeMethod
from optatlas.training.l1.records import Row
from optatlas.training.l1.runs import probed_fit
from optatlas.training.l1.theory import Constants
from optatlas.training.settings import Probing


@dataclass(frozen=True)
class Probed:
    """What is kept of a run, so that its model can be freed."""

    loss: float
    recipe: Recipe
    rows: list[Row]
    constants: Constants | None
    gradients: list[np.ndarray]
    batch: int
    critical: float


def probed(source: Workloads, recipe: Recipe, seed: int) -> Probed:
    workload, training = source.build(seed), source.training
    probe, history = probed_fit(
        workload,
        recipe,
        training,
        source.step.setting("probing", Probing),
        seed,
        evaluation_batches=source.evaluation_batches,
        label=f"rate {recipe.lr:.3g}, seed {seed}",
    )
    batch = sum(map(workload.size, Batches(workload.train, seed, training.accumulation).of_step(0)))
    gradients, critical = gradients_of(workload.model), probe.critical_batch_size(batch)
    return Probed(
        history.validation, recipe, probe.rows(), probe.constants(), gradients, batch, critical
    )


def main(step: Step) -> None:
    recipes = [Recipe(step.setting("lr", float), weight_decay=step.setting("weight_decay", float))]
    for pilot in step.inputs("probe"):
        if not (known := read_json(pilot / "recording/run.json")["constants"]):
            return
        recipes = step.method(RecipeMethod)(Constants(**known), recipes[0])
    source, rates = Workloads(step), [recipe.lr for recipe in recipes]
    for seed in step.seeds():
        with source.running():
            best = min((probed(source, recipe, seed) for recipe in recipes), key=lambda r: r.loss)
        step.measure("validation_loss", best.loss, source.unit)
        if len(set(rates)) > 1:
            step.measure("rate_on_edge", best.recipe.lr in (min(rates), max(rates)))
        step.measure("batch_size", best.batch)
        step.measure("critical_batch_size", best.critical)
        record(step, best.rows, best.gradients, step.problem)
        constants = best.constants and asdict(best.constants)
        about = {"recipe": asdict(best.recipe), "constants": constants}
        write_json(step / "recording/run.json", about)
