"""Train on the user's corpus with the probe attached."""

from dataclasses import asdict

from optatlas.core.files import read_json, write_json
from optatlas.pipeline.step import Step
from optatlas.studies.adamw_l1.probing import record_run
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.training.l1.probe import GradientProbe
from optatlas.training.l1.recipes import Recipe, RecipeMethod
from optatlas.training.l1.runs import probed_run
from optatlas.training.l1.theory import Constants
from optatlas.training.model import LanguageModel
from optatlas.training.settings import Probing, Training


def main(step: Step) -> None:
    corpus, training = corpus_of(step), step.setting("training", Training)
    recipes = [Recipe(step.setting("lr", float), weight_decay=step.setting("weight_decay", float))]
    for pilot in step.inputs("probe"):
        if not (known := read_json(pilot / "recording/run.json")["constants"]):
            return
        recipes = step.method(RecipeMethod)(Constants(**known), recipes[0])
    for seed in step.seeds():
        runs: list[tuple[float, Recipe, LanguageModel, GradientProbe]] = []
        for recipe in recipes:
            model = LanguageModel(training.model, corpus.vocabulary, seed).to(step.device)
            probe, history = probed_run(
                model, recipe, corpus, training, step.setting("probing", Probing), seed
            )
            runs = [min([*runs, (history.validation, recipe, model, probe)], key=lambda r: r[0])]
        loss, recipe, model, probe = runs[0]
        step.measure("validation_loss", loss, "nats")
        record_run(step, model, probe, step.problem)
        found = probe.constants()
        write_json(
            step / "recording/run.json",
            {"recipe": asdict(recipe), "constants": found and asdict(found)},
        )
