"""A fault-tolerant training job."""

from typing import Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.training.mecefo.plans import Layout
from optatlas.training.settings import Training

MAX_RANKS = 1024


class Savings(Settings):
    """What a degraded block leaves out."""

    skip: bool = True
    """Attention gets no backward pass."""
    recompute: bool = True
    """The feed-forward part stores only its input."""
    low_rank: bool = True
    """Its weights' gradients are projected on their top right singular vectors."""
    rank: PositiveInt | None = None
    """How many of those; null is an eighth of the width."""
    refresh: PositiveInt = 100
    """Steps between singular value decompositions."""


class Parts(Settings):
    """Where the blocks of your model are, and what is degraded in them."""

    stack: str | None = None
    """The name of your model's list of blocks; null is the list with the most weights."""
    attention: tuple[str, ...] | None = None
    """The names of a block's attention modules; null finds attn, self_attn and the like."""
    feed_forward: tuple[str, ...] | None = None
    """The names of its feed-forward modules; null finds mlp, feed_forward and the like."""


class Job(Training):
    """What is trained, and on how many ranks."""

    batch: PositiveInt = 4
    """Windows in one micro-batch."""
    accumulation: PositiveInt = 2
    """Micro-batches in a step, for each replica."""
    replicas: PositiveInt = 2
    """Data-parallel copies of the model."""
    stages: PositiveInt = 2
    """Pipeline stages in each. A preset with fewer blocks than this grows to fit."""
    lr: PositiveFloat = 0.003
    """AdamW's peak rate."""
    weight_decay: NonNegativeFloat = 0.1
    """Its decay, on the blocks' matrices."""
    savings: Savings = Savings()
    """What a degraded block leaves out."""

    @property
    def layout(self) -> Layout:
        """The shape of the job."""
        return Layout(self.replicas, self.stages, self.model.figures[1], self.accumulation)

    def _brings_a_model(self) -> bool:
        return False

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (ranks := self.replicas * self.stages) > MAX_RANKS:
            raise InputError(f"replicas x stages is {ranks:,}, over the limit of {MAX_RANKS:,}")
        if self._brings_a_model():
            return self
        if self.model.blocks is None and self.stages > self.model.figures[1]:
            vars(self)["model"] = self.model.replace(blocks=self.stages)
        if self.stages > (blocks := self.model.figures[1]):
            raise InputError(
                f"{self.stages} stages need a block each, and the model has {blocks}; "
                "raise model.blocks"
            )
        return self


class Supervision(Settings):
    """How ranks are started and watched."""

    checkpoint_every: PositiveInt | None = None
    """Steps between checkpoints; null is sqrt(2 x time to save x time between failures)."""
    frozen_after: PositiveFloat = 10.0
    """Seconds without a heartbeat after which a rank counts as dead."""
    rejoin_after: NonNegativeFloat | None = 30.0
    """Seconds before a rank that died unplanned is started again; null leaves it dead."""
    patience: PositiveFloat = 600.0
    """Seconds to wait for a peer's message, or for ranks to connect."""
    listen: str | None = None
    """HOST:PORT at which to wait for ranks that you start; null starts them here, on loopback."""

    @property
    def address(self) -> tuple[str, int]:
        """Where the supervisor listens."""
        return split_address(self.listen) if self.listen is not None else ("127.0.0.1", 0)

    @model_validator(mode="after")
    def _is_an_address(self) -> Self:
        _ = self.address
        return self


def split_address(text: str) -> tuple[str, int]:
    """The host and the port of HOST:PORT."""
    host, _, port = text.rpartition(":")
    if not host.strip("[]") or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"'{text}' should have the form HOST:PORT, such as node1:29400")
    return host.strip("[]"), int(port)
