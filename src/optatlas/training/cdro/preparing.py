"""From a user's file, or a generated task, to a model and the triples that repair it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.core.seeds import derive_seed
from optatlas.training.cdro import methods
from optatlas.training.cdro.augment import CUT, KEPT, augment
from optatlas.training.cdro.builtin import Builtin
from optatlas.training.cdro.editor import load_editor
from optatlas.training.cdro.encoder import Encoder
from optatlas.training.cdro.examples import Example, Group, examples_of, normalised, split, subset
from optatlas.training.cdro.hub import open_policy
from optatlas.training.cdro.policy import MAX_ANSWER_TOKENS, Policy
from optatlas.training.cdro.reading import Rows, name_of, read_examples, read_groups, read_rows
from optatlas.training.cdro.settings import BUILTIN, Preparing, Problem, Repair
from optatlas.training.cdro.shortcuts import SHORTCUTS
from optatlas.training.cdro.task import Task
from optatlas.training.cdro.tuning import default_rates, scorable

HELD_OUT, BIASED, TEST_SIZE, PRETRAINING_STEPS = "held out", 2000, 400, 60
MAX_HELD, FEWEST_SCORED = 500, 100


@dataclass
class Data:
    """Triples to train and validate on, and the test sets by name."""

    task: Task
    train: list[Group]
    validation: list[Group]
    tests: dict[str, list[Group]]
    counts: list[tuple[str, str, str, int]] = field(default_factory=list)
    """Variants by role, source and fate."""
    warnings: list[str] = field(default_factory=list)

    def save(self, path: Path) -> None:
        """Store it as JSON."""
        parts = {name: list(map(vars, getattr(self, name))) for name in ("train", "validation")}
        tests = {name: list(map(vars, groups)) for name, groups in self.tests.items()}
        write_json(path, vars(self) | parts | {"task": vars(self.task), "tests": tests})

    @classmethod
    def load(cls, path: Path) -> "Data":
        """Read what :meth:`save` stored."""
        stored = read_json(path)
        train, validation = (list(map(Group.from_json, stored[k])) for k in ("train", "validation"))
        tests = {name: list(map(Group.from_json, rows)) for name, rows in stored["tests"].items()}
        rest = stored["counts"], stored["warnings"]
        return cls(Task.from_json(stored["task"]), train, validation, tests, *rest)


def _builtin(task: Task, groups: Sequence[Group], steps: int, seed: int, device: str) -> Policy:
    """A language model of the originals and their labels, which has their shortcuts."""
    texts = [f"{task.prompt(example.texts)} {example.label}" for example in examples_of(groups)]
    needed = [task.prompt([""] * len(task.fields)), *task.words.values()]
    backbone = Builtin.for_texts(texts, needed, seed)
    backbone.net.to(device)
    policy = Policy(backbone, task)
    items = [policy.item(group.original) for group in groups]
    backbone.pretrain([item.prompt + item.answer for item in items], steps, seed)
    return policy


def prepare_problem(problem: Problem, seed: int = 0, device: str = "cpu") -> tuple[Policy, Data]:
    """A generated task, and a model that has been trained on its biased originals."""
    shortcut = SHORTCUTS[problem.task]

    def draw(purpose: str, count: int, **how: bool) -> list[Group]:
        return shortcut.draw(count, np.random.default_rng(derive_seed(seed, purpose)), **how)

    biased, task = draw("biased", BIASED), shortcut.task
    if problem.model == BUILTIN:
        policy = _builtin(task, biased, problem.bias_steps, seed, device)
    else:
        policy = open_policy(problem.model, task, device, seed)
        encoder = isinstance(policy.backbone, Encoder)
        lr = default_rates(policy.backbone.width, "originals", encoder=encoder)[0]
        methods.originals(policy, biased, lr, Repair(steps=problem.bias_steps), seed)
    usual = draw("usual", TEST_SIZE, clean=True)
    tests = {
        "shifted": [
            group.alone() for group in draw("shifted", TEST_SIZE, clean=True, shifted=True)
        ],
        "in distribution": [group.alone() for group in usual],
        "pairs": [replace(group, paraphrases=()) for group in usual],
    }
    train, validation = draw("train", problem.triples), draw("validation", problem.validation)
    return policy, Data(task, train, validation, tests)


def prepare_file(
    path: Rows,
    model: Any = BUILTIN,
    settings: Preparing | None = None,
    *,
    tokenizer: Any = None,
    variants: "Rows | None" = None,
    tests: Sequence[Rows] | Mapping[str, Rows] = (),
    editor: str | Path | None = None,
    budget: float | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> tuple[Policy, Data]:
    """Read examples, split them by group, and only then complete their triples.

    Args:
        path: Labelled examples, as a file of JSON lines, a table or a DataFrame.
        model: A causal model or an encoder: its Hugging Face name or folder, or a loaded model or
            pipeline, which is then trained in place unless it needs a new head. ``builtin``
            trains a small model on the originals.
        settings: Columns, prompt and limits.
        tokenizer: That of a loaded model.
        variants: Further rows, with the same number for each original.
        tests: Further test sets, laid out like ``path``; in a list, or by name.
        editor: An instruction model that writes the variants that the files lack.
        budget: In TFLOP, as for training. It bounds the sets that are scored.
        seed: Of the split and of the variants.
        device: Where the models go.

    Returns:
        The model as a policy, and the data: groups for training and validation, and the test sets.
    """
    settings = settings or Preparing()
    if not isinstance(settings, Preparing):
        raise InputError(f"settings: should be a Preparing, not a {type(settings).__name__}")
    task, every = read_examples(path, settings, variants)
    given = {
        name: read_groups(read_rows(rows, [*task.fields, task.label]), task)
        for name, rows in _named(tests).items()
    }
    path = name_of(path)
    try:
        used = subset(every, settings.limit, seed)
        train, validation, held = split(used, seed, 0 if given else settings.test_limit or MAX_HELD)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if isinstance(model, str) and model == BUILTIN:
        policy = _builtin(task, train, PRETRAINING_STEPS, seed, device)
    else:
        policy = open_policy(model, task, device, seed, tokenizer)
    if task.free:
        longest = max(len(policy.item(example).answer) for example in examples_of(train))
        policy.task = task = replace(task, answer_tokens=min(longest + 2, MAX_ANSWER_TOKENS))

    # Scoring must not outweigh training: it gets a quarter and a half of the budget.
    kept = max(FEWEST_SCORED // 3, scorable(policy, validation, budget) // 4)
    train, validation = train + validation[kept:], validation[:kept]
    sets, sizes = {}, [(path.name, "limit", len(used), len(every))]
    for name, whole in (given or {HELD_OUT: held}).items():
        fitting = max(FEWEST_SCORED, scorable(policy, whole, budget) // (2 * len(given) or 2))
        sets[name] = subset(whole, settings.test_limit or fitting, seed)
        sizes += [(name, "test_limit", len(sets[name]), len(whole))] if given else []
    warnings = [
        f"Only {part:,} of the {whole:,} originals of {name} are used; raise {key}."
        for name, key, part, whole in sizes
        if part < whole
    ]
    groups, tally = augment(
        policy,
        [*train, *validation],
        seed,
        ask=load_editor(editor, device) if editor else None,
        editor_limit=settings.editor_limit,
        use_rules=settings.rules,
    )
    counts = [(*key, count) for key, count in sorted(tally.items())]
    data = Data(task, groups[: len(train)], groups[len(train) :], sets, counts)
    data.warnings = [*warnings, *_warnings(policy, data)]
    return policy, data


def _named(tests: Sequence[Rows] | Mapping[str, Rows]) -> Mapping[str, Rows]:
    """Files by their names, with their folders where two are alike; DataFrames by number."""
    if isinstance(tests, Mapping):
        return tests
    sets: Sequence[Any] = tests if isinstance(tests, list | tuple) else [tests]
    paths, named = list(map(name_of, sets)), {}
    for number, (path, rows) in enumerate(zip(paths, sets, strict=True), 1):
        shared = len({other for other in paths if other.name == path.name}) > 1
        name = f"{path.parent.name}/{path.name}" if shared else path.name
        named[name if isinstance(rows, str | Path) else f"test {number}"] = rows
    return named


def _merged(policy: Policy, groups: Sequence[Group]) -> tuple[int, int]:
    """How many examples have the prompt of another once they are cut; and how many of those then
    share it with another label."""
    alike: dict[tuple[int, ...], list[Example]] = {}
    for example in examples_of(groups):
        alike.setdefault(policy.prompt(example.texts)[1], []).append(example)
    # An uncased tokenizer also merges texts, at any length.
    merged = [
        lot for lot in alike.values() if len({normalised(" ".join(e.texts)) for e in lot}) > 1
    ]
    torn = [lot for lot in merged if len({example.label for example in lot}) > 1]
    return sum(map(len, merged)), sum(map(len, torn))


def _warnings(policy: Policy, data: Data) -> list[str]:
    backbone, task = policy.backbone, data.task
    found = backbone.warnings if isinstance(backbone, Encoder) else []
    if cut := sum(count for *_, fate, count in data.counts if fate == CUT):
        found.append(
            f"{cut:,} variants equal their original within the model's {policy.room} tokens of "
            "text, and are left out of training; raise max_tokens."
        )
    if not any(role == "counterfactual" and fate == KEPT for role, _, fate, _ in data.counts):
        found.append(
            "There are no counterfactuals, so nothing tells a shortcut from a cause. Bring some "
            "(see group and variants), or name an editor."
        )
    trained = examples_of(data.train)
    seen = {example.texts for example in trained}
    for name, groups in data.tests.items():
        if known := sum(example.texts in seen for example in examples_of(groups)):
            found.append(f"{known:,} test texts ({name}) also occur in training.")
        merged, torn = _merged(policy, groups)
        if merged:
            found.append(
                f"{merged:,} test examples ({name}) have the same prompt as another within the "
                f"model's {policy.room} tokens of text, {torn:,} of them with labels that differ; "
                "raise max_tokens."
            )
    if task.free and (
        long := sum(policy.item(e).answer[-1] != policy.backbone.end for e in trained)
    ):
        found.append(f"{long:,} answers are cut at {MAX_ANSWER_TOKENS} tokens, and cannot match.")
    says_words = task.words and not isinstance(backbone, Encoder)
    if says_words and all(re.fullmatch(r"-?\d+", word) for word in task.words.values()):
        found.append(
            "The labels are numbers, which mean nothing to a pretrained model. It learns faster "
            "with words, as in labels={0: negative, 1: positive}."
        )
    return found
