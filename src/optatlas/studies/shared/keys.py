"""Cases whose input may be of several kinds, each with keys of its own."""

from collections.abc import Mapping
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.pipeline.study import Case


class Predict(Settings):
    """Prediction takes no keys."""


class Watched(Settings):
    """For a case that trains. Pass the key to its jobs, which then call ``events.watch``."""

    tensorboard: bool = False
    """Whether to write TensorBoard events under tensorboard/; it needs the extra of that name."""


def case_keys(case: Case) -> dict[str, Any]:
    """A case's keys, without those that only choose the methods."""
    return {key: value for key, value in vars(case).items() if "method" not in key}


def refuse_foreign_keys(case: Case, kind: str, owners: Mapping[str, tuple[str, ...]]) -> None:
    """A key that this kind of input would silently ignore is a mistake."""
    for key, kinds in owners.items():
        if kind not in kinds and getattr(case, key) != type(case).model_fields[key].default:
            raise InputError(f"{key} is a key of {' and '.join(kinds)}, not of {kind}")
