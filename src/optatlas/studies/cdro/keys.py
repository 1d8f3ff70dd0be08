"""The keys of the cdro study."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PlainValidator, ValidationInfo

from optatlas.core.errors import InputError
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import UserFile, user_file
from optatlas.studies.shared.keys import Watched
from optatlas.training.cdro.settings import BUILTIN, Effort, Preparing, Problem

DEFAULT_MODEL = "distilbert/distilgpt2"


def _model(value: object, info: ValidationInfo) -> Path | str:
    """A folder if there is one, so that its content is tracked; else a name on the hub."""
    if not isinstance(value, str | Path) or value == "":
        raise InputError(f"should be a Hugging Face name or a folder, not {value!r}")
    if value == BUILTIN:
        return BUILTIN
    try:
        return user_file(str(value), info)
    except InputError:
        if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", str(value)):
            raise
        return str(value)


ModelName = Annotated[Path | str, PlainValidator(_model)]


class CdroBenchmark(Benchmark):
    """Repairs of models that have learnt a shortcut."""

    problems: dict[str, Problem | None] = {}  # noqa: RUF012
    """Generated problems by name; null drops one. The first gives the headline and the score."""
    files: tuple[UserFile, ...] = ()
    """Files of real pairs. Each is a further problem for each of `models`."""
    models: tuple[ModelName, ...] = Field(default=(DEFAULT_MODEL,), min_length=1)
    """The models to repair on those files."""
    turns: NonNegativeInt = 20
    """Turns in which CdRO and full fine-tuning are timed on the first built-in problem."""
    reading: Preparing = Preparing()
    training: Effort = Effort()


class CdroCase(Watched, Effort, Preparing, TableCase):
    """The user's model, repaired on the user's examples."""

    model: ModelName = DEFAULT_MODEL
    """A causal language model or an encoder, by Hugging Face name or folder; builtin trains a tiny
    one on the originals, and downloads nothing."""
    variants: UserFile | None = None
    """A second file with the same number of variants for each row of the input, in its order."""
    test: tuple[UserFile, ...] = ()
    """Test files, such as shifted ones; with none, 15% of the input is held out."""
    editor: ModelName | None = None
    """An instruction model, by name or folder, that writes the variants that the files lack."""
