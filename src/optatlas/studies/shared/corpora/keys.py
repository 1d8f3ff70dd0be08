"""The keys of the studies that train on a corpus."""

from pydantic import Field

from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import UserFile
from optatlas.training.settings import Text, Training


class CorpusCase(Text, Training, TableCase):
    """A case that trains on the user's text."""

    validation: UserFile | None = None
    """Text to validate on; null holds out a twentieth of the input."""
    test: UserFile | None = None
    """Text for the reported loss; null holds out another twentieth."""


class CorpusBenchmark(Benchmark):
    """A benchmark that trains on text."""

    files: tuple[UserFile, ...] = Field(default=(), max_length=1)
    """A file or folder to use in place of the built-in corpus, Python's own help and library."""
    text: Text = Text()
    training: Training = Training()
