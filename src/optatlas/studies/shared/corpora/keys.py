"""The keys of the studies that train on a corpus."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, PlainValidator, PositiveInt, ValidationInfo

from optatlas.core.errors import InputError
from optatlas.pipeline.study import Benchmark, RepeatedCase, TableCase
from optatlas.pipeline.values import FileOrFunction, UserFile, user_file
from optatlas.studies.shared.keys import Watched
from optatlas.training.settings import ModelSize, Text, Training

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def _model(value: object, info: ValidationInfo) -> ModelSize | Path | str:
    if not isinstance(value, str | Path):
        return ModelSize.model_validate(value)
    if value in ("tiny", "small", "base"):
        return ModelSize.model_validate({"preset": value})
    try:
        folder = user_file(str(value), info)
    except InputError:
        if isinstance(value, str) and _HUB_NAME.fullmatch(value):
            return value
        raise
    if folder.is_file():
        raise InputError(f"{folder} is a file; name the model's folder")
    return folder


Model = Annotated[ModelSize | Path | str, PlainValidator(_model)]
"""The size of our own model, or a Hugging Face folder or name."""


class CorpusCase(Text, Training, TableCase):
    """A case that trains on the user's text."""

    validation: UserFile | None = None
    """Text to validate on; null holds out a twentieth of the input."""
    test: UserFile | None = None
    """Text for the reported loss; null holds out another twentieth."""


class AnyModelCase(Watched, CorpusCase):
    """A case that trains any model: the user's workload, or a language model on their text."""

    input: FileOrFunction  # type: ignore[assignment]
    """A corpus, or file.py:function from a seed to a Workload."""
    model: Model = ModelSize()  # type: ignore[assignment]
    """For a corpus: the size of our own model, or a Hugging Face name or folder."""
    fresh: bool = False
    """The key model also takes a Hugging Face name or folder. This starts that model from random
    weights; otherwise it is fine-tuned."""
    evaluation_batches: PositiveInt | None = None
    """How many of a workload's validation batches are used; null is all, or 100 of a stream."""

    @property
    def fine_tunes(self) -> bool:
        return isinstance(self.model, Path | str) and not self.fresh


class ModelCase(AnyModelCase, RepeatedCase):
    """Such a case that compares chosen methods over several seeds."""


class CorpusBenchmark(Benchmark):
    """A benchmark that trains on text."""

    files: tuple[UserFile, ...] = Field(default=(), max_length=1)
    """A file or folder to use in place of the built-in corpus, Python's own help and library."""
    text: Text = Text()
    training: Training = Training()
