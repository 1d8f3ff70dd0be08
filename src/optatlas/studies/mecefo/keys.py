"""The keys of the mecefo study."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from optatlas.core.settings import Settings
from optatlas.pipeline.values import UserFile
from optatlas.studies.shared.corpora.keys import AnyModelCase, CorpusBenchmark, Model
from optatlas.studies.shared.corpora.spec import FINE_TUNING_RATE
from optatlas.training.mecefo.settings import Job, Parts, Supervision
from optatlas.training.settings import ModelSize

Schedule = Literal["low", "mid", "high"]


class Quality(Settings):
    """What failures cost in loss, measured in one process that emulates the ranks."""

    training: dict[str, Any] = {"replicas": 4, "stages": 4}  # noqa: RUF012
    """The keys in which these runs differ from the real ones."""
    schedules: tuple[Schedule, ...] = Field(default=("low", "mid", "high"), min_length=1)
    """MeCeFO's. Other methods meet only the last."""
    methods: tuple[str, ...] = ("mecefo", "mecefo_balanced", "drop")
    """The built-in methods to emulate; your own always are."""


class Pace(Settings):
    """The throughput that one dead rank costs real ranks, beside the model of it."""

    training: dict[str, Any] = {"replicas": 2, "stages": 4, "steps": 12}  # noqa: RUF012
    """The keys in which these runs differ from the others. A rank dies after half the steps."""
    micro_batches: tuple[PositiveInt, ...] = Field(default=(1, 2, 4, 8, 16), min_length=1)
    """For each replica; each number is one run."""
    methods: tuple[str, ...] = ("mecefo", "exact")
    """The built-in methods to run."""


class MecefoBenchmark(CorpusBenchmark):
    """Recovery policies on real processes, what a degraded block costs, and the loss."""

    training: Job = Job()
    layouts: tuple[tuple[PositiveInt, PositiveInt], ...] = Field(default=((2, 2),), min_length=1)
    """The replicas and stages of the real runs, in place of those in training."""
    schedule: Schedule = "mid"
    """The failures that they meet."""
    kills: NonNegativeInt = 20
    """SIGKILLs at random moments in the test of faults, before two double deaths and a freeze."""
    widths: tuple[PositiveInt, ...] = Field(default=(128, 512), min_length=1)
    """Of the timed blocks. Throughput is modelled with the last."""
    turns: int = Field(default=20, ge=2)
    """Passes that each is timed for."""
    rate_steps: tuple[PositiveInt, ...] = Field(default=(50, 200, 800), min_length=2)
    """Run lengths T of the convergence experiment. The replicas double with each, from 2."""
    rate_draws: PositiveInt = 5
    """Its repeats."""
    quality: Quality | None = Quality()
    """The runs that measure the loss; null leaves them out."""
    pace: Pace | None = None
    """The runs that measure lost throughput on real ranks; null leaves them out."""


class MecefoCase(Supervision, Parts, Job, AnyModelCase):
    """The user's workload, or a language model on their text, trained through failures."""

    model: Model = ModelSize()
    """For a corpus: the size of our own model, or a Hugging Face name or folder."""
    trace: UserFile | None = None
    """Failures to cause: a table or JSON lines of step or time_s, rank, and event."""

    def _brings_a_model(self) -> bool:
        return not (isinstance(self.model, ModelSize) and isinstance(self.input, Path))

    @property
    def job(self) -> Job:
        """What the ranks are told. A fine-tune has a lower rate, unless the user set one."""
        changes: dict[str, Any] = (
            {} if isinstance(self.model, ModelSize) else {"model": ModelSize()}
        )
        if self.fine_tunes and "lr" not in self.model_fields_set:
            changes["lr"] = FINE_TUNING_RATE
        return self.model_copy(update=changes).part(Job)
