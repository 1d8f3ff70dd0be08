"""Where a job's model and data come from, in a form that every rank can build them from."""

import inspect
import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from optatlas.core.errors import InputError
from optatlas.formats.corpus import Corpus, open_corpus
from optatlas.formats.functions import blaming, guarded, split_target
from optatlas.training.batches import seeded
from optatlas.training.mecefo.settings import Job
from optatlas.training.pretrained import load_causal
from optatlas.training.trainer import corpus_workload
from optatlas.training.workload import Workload, WorkloadFunction


@dataclass
class Source:
    """Tokens, perhaps with a Hugging Face model; or a function from a seed to a workload."""

    tokens: str | None = None
    pretrained: str | None = None
    fresh: bool = False
    function: WorkloadFunction | str | None = None

    @classmethod
    def of(cls, given: object, pretrained: Path | str | None, fresh: bool) -> Self:
        """From a supervisor's arguments. Paths become absolute, since ranks may be elsewhere."""
        if isinstance(given, Workload) or hasattr(given, "state_dict"):
            raise InputError(
                "each rank builds its own model; give a function from a seed to a Workload"
            )
        if not (callable(given) or isinstance(given, str | os.PathLike)):
            raise InputError(
                f"give a folder of tokens or a function to a Workload, not a {type(given).__name__}"
            )
        if not isinstance(pretrained, str | os.PathLike | None):
            raise InputError(
                "pretrained must be a name or a folder; save the model with save_pretrained"
            )
        if fresh and not pretrained:
            raise InputError("fresh needs a Hugging Face model; name one")
        file, name = (None, "") if callable(given) else split_target(os.fspath(given))
        if pretrained and (file or callable(given)):
            raise InputError("a function brings its own model; drop pretrained")
        if callable(given):
            return cls(function=given)
        if file:
            return cls(function=f"{file.absolute()}:{name}")
        if pretrained and os.path.exists(pretrained):
            pretrained = os.path.abspath(pretrained)
        return cls(os.path.abspath(given), str(pretrained) if pretrained else None, fresh)

    @property
    def built_in(self) -> bool:
        """Whether it is our own language model."""
        return self.function is None and self.pretrained is None

    @property
    def unnamed(self) -> WorkloadFunction | None:
        """A function that was given as an object. It is never sent over the network."""
        return self.function if callable(self.function) else None

    def to_json(self) -> dict[str, Any]:
        """Its arguments, for a rank."""
        named = None if self.unnamed else self.function
        return {key: getattr(self, key) for key in ("tokens", "pretrained", "fresh")} | {
            "function": named
        }

    @cached_property
    def corpus(self) -> Corpus:
        """The tokens."""
        return open_corpus(str(self.tokens))

    def blamed(self) -> AbstractContextManager[None]:
        """In this block a fault of the user's code names its file and line."""
        if code := getattr(self.function, "__code__", None):
            return blaming(f"{code.co_filename}:{code.co_name}")
        return blaming(self.function) if isinstance(self.function, str) else nullcontext()

    def workload(self, job: Job, seed: int) -> Workload:
        """Build the model and its data."""
        with seeded(seed):
            if isinstance(self.function, str):
                return guarded(self.function, WorkloadFunction, finite=False)(seed)
            if self.function is not None:
                return self._called(self.function, seed)
            name, vocabulary = str(self.pretrained), self.corpus.vocabulary
            model = load_causal(name, vocabulary, job.context, fresh=self.fresh)
            return corpus_workload(model, self.corpus, job, seed)

    def _called(self, function: WorkloadFunction, seed: int) -> Workload:
        with self.blamed():
            try:
                inspect.signature(function).bind(seed)
            except TypeError:
                raise InputError("the function must take one argument, the seed") from None
            if not isinstance(workload := function(seed), Workload):
                kind = type(workload).__name__
                raise InputError(f"the function must return a Workload, not a {kind}")
        return workload
