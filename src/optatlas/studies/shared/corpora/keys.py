"""The keys of the studies that train on a corpus."""

from typing import Any

from pydantic import Field

from optatlas.pipeline.runs import Job, Run
from optatlas.pipeline.study import Benchmark, Case
from optatlas.pipeline.values import UserFile
from optatlas.training.settings import Text, Training


class CorpusCase(Text, Training, Case):
    """A case that trains on the user's text."""

    validation: UserFile | None = None
    """Text to validate on; null holds out a twentieth of the input."""
    test: UserFile | None = None
    """Text for the reported loss; null holds out another twentieth."""

    def plan_corpus(self, run: Run) -> Job:
        """Add the job that tokenises the input."""
        files = {"file": self.input, "validation": self.validation, "test": self.test}
        return _corpus(run, run.name, self.part(Text), self.context, **files)


class CorpusBenchmark(Benchmark):
    """A benchmark that trains on text."""

    files: tuple[UserFile, ...] = Field(default=(), max_length=1)
    """A file or folder to use in place of the built-in corpus, Python's own help and library."""
    text: Text = Text()
    training: Training = Training()

    def plan_corpus(self, run: Run) -> Job:
        """Add the job that tokenises the corpus."""
        file = self.files[0] if self.files else None
        return _corpus(
            run, file.name if file else "python", self.text, self.training.context, file=file
        )


def _corpus(run: Run, problem: str, text: Text, context: int, **files: Any) -> Job:
    uses = ["transformers"] if text.tokenizer else []
    return run.add("corpus", problem=problem, uses=uses, text=text, context=context, **files)
