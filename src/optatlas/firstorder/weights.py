"""A fitted linear model as files, and ``optatlas apply``: its predictions for new rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from scipy.special import expit, log_expit, softmax

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.core.settings import explain
from optatlas.formats.features import feature_matrix, table_labels
from optatlas.formats.libsvm import Examples, read_if_libsvm
from optatlas.formats.numbers import parse_number
from optatlas.formats.tables import read_table, write_table

WEIGHTS, CARD, INTERCEPT = "weights.csv", "model.json", "intercept"


class _Card(BaseModel):
    loss: str
    classes: Annotated[tuple[str, ...], Field(min_length=2)] | None
    target: str | None
    intercept: bool
    levels: dict[str, list[str]] = {}


def _read_card(path: Path) -> _Card:
    try:
        return _Card.model_validate(read_json(path))
    except ValidationError as error:
        raise explain(error, str(path)) from error


def save_model(
    folder: Path,
    examples: Examples,
    weights: np.ndarray,
    intercept: float | np.ndarray | None,
    loss: str,
    classes: Sequence[str] | None = None,
) -> None:
    """Write ``weights.csv``, with any intercept as its last row, and ``model.json``. With over two
    classes, ``weights`` is [features, classes], and each has a column and an intercept."""
    names: list[object] = list(examples.names)
    values = weights.reshape(len(names), -1)
    if intercept is not None:
        names, values = [*names, INTERCEPT], np.vstack([values, intercept])
    rows = ([name, *own] for name, own in zip(names, values.tolist(), strict=True))
    write_table(folder / WEIGHTS, ["feature", *_columns("weight", classes)], rows)
    card = {"loss": loss, "classes": classes, "target": examples.target, "levels": examples.levels}
    write_json(folder / CARD, card | {"intercept": intercept is not None})


def _columns(name: str, classes: Sequence[str] | None) -> list[str]:
    return [f"{name}: {own}" for own in classes] if classes and len(classes) > 2 else [name]


def apply_model(case: Path, file: Path, out: Path, options: object = None) -> str:
    """Write a prediction for each row of ``file``, and score them if it has labels."""
    if not (case / CARD).exists():
        raise InputError(f"{case}: holds no linear model, so there is nothing to apply")
    classes = (card := _read_card(case / CARD)).classes
    stored = read_table(case / WEIGHTS, ["feature", *_columns("weight", classes)], whole=False)
    names, weights = stored.text("feature"), stored.matrix(_columns("weight", classes))
    if card.intercept and names[-1:] != [INTERCEPT]:
        raise InputError(f"{case / WEIGHTS}: does not end with the intercept; is it cut off?")
    offset = weights[-1] if card.intercept else 0.0
    if card.intercept:
        names, weights = names[:-1], weights[:-1]
    if card.target is None and not all(map(str.isdecimal, names)):
        raise InputError(f"{case / CARD}: names no target, but {WEIGHTS} has named features")
    scores, labels, remark = _scores(file, names, weights, card)
    scores += offset
    several = scores.shape[1] > 1
    picks = scores.argmax(1) if several else (scores[:, 0] > 0).astype(int)
    columns: dict[str, np.ndarray] = {
        "prediction": np.array(classes)[picks] if classes else scores[:, 0]
    }
    if classes:
        columns |= zip(_columns("score", classes), scores.T, strict=True)
    if card.loss == "logistic":
        shares = softmax(log_expit(scores), axis=1) if several else expit(scores)
        columns |= zip(_columns("probability", classes), shares.T, strict=True)
    write_table(out, list(columns), zip(*(c.tolist() for c in columns.values()), strict=True))
    line = f"Wrote {len(scores):,} predictions to {out}.{remark}"
    if labels is None:
        return line
    if not classes:
        numeric = labels.dtype.kind == "f"
        error = (
            f" Root mean square error {np.mean((scores[:, 0] - labels) ** 2) ** 0.5:.6g}."
            if numeric
            else ""
        )
        return line + error
    known, given = [_plain(name) for name in classes], [_plain(str(v)) for v in labels.tolist()]
    if not set(given) <= set(known):
        return f"{line} Its labels are not {' and '.join(classes)}, so they are not scored."
    hits = sum(label == known[pick] for label, pick in zip(given, picks.tolist(), strict=True))
    return f"{line} Accuracy {hits / len(scores):.2%}."


def _plain(label: str) -> float | str:
    return label.casefold() if (value := parse_number(label)) is None else value


def _scores(
    file: Path, names: list[str], weights: np.ndarray, card: _Card
) -> tuple[np.ndarray, np.ndarray | None, str]:
    """X w, the labels if there are any, and a remark. A LIBSVM model has no target."""
    examples = read_if_libsvm(file)
    if (examples is None) == (card.target is None):
        kind = "LIBSVM text" if card.target is None else "a table"
        raise InputError(f"{file}: the model was fitted to {kind}; give rows in the same form")
    if examples is not None:
        examples, rows = examples.compact(0), {int(name): i for i, name in enumerate(names)}
        places = np.array([rows.get(int(index), -1) for index in examples.names])
        unseen = np.count_nonzero(places[np.unique(examples.features.nonzero()[1])] < 0)
        remark = f" {unseen} features that the model never saw count as zero." if unseen else ""
        aligned = np.vstack([weights, np.zeros(weights.shape[1])])[places]
        return examples.features @ aligned, examples.labels, remark
    assert card.target is not None
    table = read_table(file, header=None)
    if not table.has_header and len(table.columns) == len(names) and not card.levels:
        return table.matrix() @ weights, None, ""
    try:
        labels = table_labels(table, card.target)
    except InputError:  # new rows need have no labels
        labels = None
    numeric = names[: len(names) - sum(map(len, card.levels.values()))]
    matrix, found = feature_matrix(table, numeric, card.levels)
    if found != names:
        raise InputError(f"{WEIGHTS} does not have the features of {CARD}; restore the case")
    return matrix @ weights, labels, ""
