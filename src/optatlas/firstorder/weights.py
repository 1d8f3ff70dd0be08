"""A fitted linear model as files, and ``optatlas apply``: its predictions for new rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy.special import expit

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.core.settings import explain
from optatlas.formats.libsvm import Examples, read_if_libsvm, table_labels
from optatlas.formats.numbers import parse_number
from optatlas.formats.tables import read_table, write_table

WEIGHTS, CARD, INTERCEPT = "weights.csv", "model.json", "intercept"


class _Card(BaseModel):
    loss: str
    classes: tuple[str, str] | None
    target: str | None
    intercept: bool


def _read_card(path: Path) -> _Card:
    try:
        return _Card.model_validate(read_json(path))
    except ValidationError as error:
        raise explain(error, str(path)) from error


def save_model(
    folder: Path,
    examples: Examples,
    weights: np.ndarray,
    intercept: float | None,
    loss: str,
    classes: Sequence[str] | None = None,
) -> None:
    """Write ``weights.csv``, with any intercept as its last row, and ``model.json``."""
    rows: list[tuple[object, float]] = list(zip(examples.names, weights.tolist(), strict=True))
    if intercept is not None:
        rows.append((INTERCEPT, intercept))
    write_table(folder / WEIGHTS, ["feature", "weight"], rows)
    card = {"loss": loss, "classes": classes, "target": examples.target}
    write_json(folder / CARD, card | {"intercept": intercept is not None})


def apply_model(case: Path, file: Path, out: Path, options: object = None) -> str:
    """Write a prediction for each row of ``file``, and score them if it has labels."""
    if not (case / CARD).exists():
        raise InputError(f"{case}: holds no linear model, so there is nothing to apply")
    card, stored = _read_card(case / CARD), read_table(case / WEIGHTS, ["feature", "weight"])
    names, weights = stored.text("feature"), stored.numbers("weight")
    if card.intercept and names[-1:] != [INTERCEPT]:
        raise InputError(f"{case / WEIGHTS}: does not end with the intercept; is it cut off?")
    offset = weights[-1] if card.intercept else 0.0
    if card.intercept:
        names, weights = names[:-1], weights[:-1]
    if card.target is None and not all(map(str.isdecimal, names)):
        raise InputError(f"{case / CARD}: names no target, but {WEIGHTS} has named features")
    scores, labels, remark = _scores(file, names, weights, card.target)
    scores += offset
    columns: dict[str, np.ndarray] = {"prediction": scores}
    if classes := card.classes:
        columns = {"prediction": np.array(classes)[(scores > 0).astype(int)], "score": scores}
    if card.loss == "logistic":
        columns["probability"] = expit(scores)
    write_table(out, list(columns), zip(*(c.tolist() for c in columns.values()), strict=True))
    line = f"Wrote {len(scores):,} predictions to {out}.{remark}"
    if labels is None:
        return line
    if not classes:
        numeric = labels.dtype.kind == "f"
        error = (
            f" Root mean square error {np.mean((scores - labels) ** 2) ** 0.5:.6g}."
            if numeric
            else ""
        )
        return line + error
    known, given = [_plain(name) for name in classes], [_plain(str(v)) for v in labels.tolist()]
    if not set(given) <= set(known):
        return f"{line} Its labels are not {' and '.join(classes)}, so they are not scored."
    hits = sum(
        label == known[score > 0] for label, score in zip(given, scores.tolist(), strict=True)
    )
    return f"{line} Accuracy {hits / len(scores):.2%}."


def _plain(label: str) -> float | str:
    return label.casefold() if (value := parse_number(label)) is None else value


def _scores(
    file: Path, names: list[str], weights: np.ndarray, target: str | None
) -> tuple[np.ndarray, np.ndarray | None, str]:
    """X w, the labels if there are any, and a remark. ``target`` is None for a LIBSVM model."""
    examples = read_if_libsvm(file)
    if (examples is None) == (target is None):
        kind = "LIBSVM text" if target is None else "a table"
        raise InputError(f"{file}: the model was fitted to {kind}; give rows in the same form")
    if examples is not None:
        by_index = dict(zip(map(int, names), weights.tolist(), strict=True))
        aligned = np.array([by_index.get(int(index), 0.0) for index in examples.names])
        unseen = sum(int(index) not in by_index for index in examples.names)
        remark = f" {unseen} features that the model never saw count as zero." if unseen else ""
        return examples.features @ aligned, examples.labels, remark
    assert target is not None
    table = read_table(file, header=None)
    if not table.has_header and len(table.columns) == len(names):
        return table.matrix() @ weights, None, ""
    try:
        labels = table_labels(table, target)
    except InputError:  # new rows need have no labels
        labels = None
    return table.matrix(names) @ weights, labels, ""
