"""A repaired model's folder: what transformers loads, with ``task.json`` beside the weights."""

from collections.abc import Sequence
from pathlib import Path

from optatlas.core.devices import resolve_device
from optatlas.core.errors import InputError, damage_reported
from optatlas.core.files import read_json, write_json
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import write_table
from optatlas.training.cdro.examples import Example
from optatlas.training.cdro.hub import open_policy
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.reading import labels_of, read_rows, texts_of
from optatlas.training.cdro.scoring import are_right, predict
from optatlas.training.cdro.settings import Applying
from optatlas.training.cdro.task import Task

CARD = "task.json"


def save_policy(folder: Path | str, policy: Policy) -> None:
    """Write the model, its tokenizer and how it is asked.

    Args:
        folder: Where they go.
        policy: The model.
    """
    policy.save(Path(folder))
    write_json(Path(folder, CARD), vars(policy.task) | {"continuations": policy.continuations})


def load_policy(folder: Path | str, device: str = "cpu") -> Policy:
    """Read what :func:`save_policy` wrote.

    Args:
        folder: The folder that it wrote to, which is ``model/`` in a case's folder.
        device: Where to compute, such as ``cpu`` or ``cuda``.

    Returns:
        The model, ready for ``predict``.
    """
    stored = read_json(Path(folder, CARD))
    with damage_reported(Path(folder, CARD), "is damaged", "restore it or run the case again"):
        task = Task.from_json(stored)
    return open_policy(folder, task, device)


def apart(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The user's column names, changed where one of ours has the same."""
    return [f"input_{name}" if fold(name) in map(fold, taken) else name for name in names]


def answer_examples(case: Path, source: Path, out: Path, settings: Applying) -> str:
    """Write a file's rows again as CSV, each with the saved model's answer."""
    table = read_rows(source, settings.text or ())
    policy = load_policy(case / "model", resolve_device(settings.device))
    task = policy.task
    if len(names := settings.text or task.fields) != len(task.fields):
        raise InputError(f"text: name one column for each of {', '.join(task.fields)}")
    texts, column = texts_of(table, names), settings.label or task.label
    labelled = settings.label or column in table
    labels = labels_of(table, column, task, blanks=True) if labelled else [""] * len(table)
    made = predict(policy, texts)
    ours = ["prediction", "probability", *(f"probability_{label}" for label in task.words)]
    rows = [
        [*(cell.strip("\0") for cell in row), p.answer, p.probability, *p.probabilities]
        for row, p in zip(table.rows, made, strict=True)
    ]
    write_table(out, [*apart(table.columns, ours), *ours], rows)
    right = are_right(policy, made, list(map(Example, texts, labels)))[list(map(bool, labels))]
    score = f", {right.mean():.1%} of the {len(right):,} labelled ones right" if len(right) else ""
    return f"{len(rows):,} answers{score}; written to {out}"
