"""Make the triples and the starting model, and score that model untouched."""

import logging
from dataclasses import replace
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.studies.cdro.comparison import UNTOUCHED
from optatlas.studies.cdro.measuring import record, start_folder
from optatlas.training.cdro.encoder import Classifier
from optatlas.training.cdro.examples import Group
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.preparing import HELD_OUT, Data, prepare_file, prepare_problem
from optatlas.training.cdro.saved import apart
from optatlas.training.cdro.scoring import validate
from optatlas.training.cdro.settings import BUILTIN, Preparing, Problem

log = logging.getLogger("optatlas.cdro")


def main(step: Step) -> None:
    for seed in step.seeds():
        if problems := step.optional("problems", dict[str, Problem]):
            for name, problem in problems.items():
                leave(step, name, seed, *prepare_problem(problem, seed, step.device), keep=True)
            continue
        model, file = step.setting("model", str), step.setting("file", Path)
        policy, data = prepare_file(
            file,
            model,
            step.setting("reading", Preparing),
            variants=step.optional("variants", Path),
            tests=step.optional("tests", list[Path]) or (),
            editor=step.optional("editor", str),
            budget=step.optional("budget", float),
            seed=seed,
            device=step.device,
        )
        for warning in data.warnings:
            log.warning("%s", warning)
        if step.setting("case", bool):
            describe(step, policy, data)
        else:
            data.tests = by_role(file, data.tests[HELD_OUT])
        leave(step, step.problem, seed, policy, data, keep=model == BUILTIN)


def leave(step: Step, name: str, seed: int, policy: Policy, data: Data, *, keep: bool) -> None:
    folder = start_folder(step.folder, name, seed)
    data.save(folder / "data.json")
    if keep:
        policy.backbone.save(folder / "model")
    accuracy, loss = validate(policy, data.validation)
    step.measure("validation_accuracy", accuracy, problem=name, method=UNTOUCHED)
    step.measure("validation_loss", loss, "nats", problem=name, method=UNTOUCHED)
    record(step, policy, data, name, UNTOUCHED)


def by_role(file: Path, groups: list[Group]) -> dict[str, list[Group]]:
    """Real pairs as a benchmark's test sets: the revised rows are the shifted ones."""
    revised = [Group(example) for group in groups for example in group.counterfactuals]
    if not revised:
        raise InputError(f"{file}: a benchmark needs counterfactuals in it; set reading.group")
    return {
        "shifted": revised,
        "in distribution": [group.alone() for group in groups],
        "pairs": [replace(group, paraphrases=()) for group in groups],
    }


def describe(step: Step, policy: Policy, data: Data) -> None:
    """Publish the triples, and leave the test rows for the step that delivers."""
    task, ours = data.task, ["split", "group", "role", "source", "label"]
    rows = [
        [name, group.id, role, example.source, example.label, *example.texts]
        for name in ("train", "validation")
        for group in getattr(data, name)
        for role, example in group.members()
    ]
    write_table(step.public / "augmented.csv", [*ours, *apart(task.fields, ours)], rows)
    ours = ["set", "group", "role", "prompt", "label", "prediction", "probability"]
    ours += ["prediction_before", "probability_before"]
    tests = [
        [name, group.id, role, *example.texts, policy.prompt(example.texts)[0], example.label]
        for name, groups in data.tests.items()
        for group in groups
        for role, example in group.members()
    ]
    about = {
        "task": vars(task),
        "paired": isinstance(policy, Classifier) and not policy.templated,
        "sizes": [len(data.train), len(data.validation)],
        "counts": data.counts,
        "warnings": data.warnings,
        "columns": [*ours[:3], *apart(task.fields, ours), *ours[3:]],
        "rows": tests,
    }
    write_json(step / "scores/about.json", about)
