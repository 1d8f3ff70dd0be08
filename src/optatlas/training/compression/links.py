"""Ways of sending gradients, and what they cost on a link. Nothing here needs torch."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from optatlas.numerics.compressors import Compressor

TORCH_HOOKS = ("all-reduce", "fp16", "PowerSGD")


class Hook(NamedTuple):
    """One of torch's, or a scheme of ours, with its compressor if it has one."""

    kind: str
    compressor: str = "none"

    @classmethod
    def parse(cls, name: str) -> "Hook":
        """Read what ``str`` gives, such as ``fp16`` or ``ef topk:1%``."""
        return cls(*name.split())

    def __str__(self) -> str:
        return self.kind if self.compressor == "none" else f"{self.kind} {self.compressor}"

    @property
    def label(self) -> str:
        """Its name for people."""
        if self.kind not in TORCH_HOOKS:
            return f"{self.kind.upper()} ({self.compressor})"
        rank = self.compressor.partition(":")[2]
        return f"torch's {self.kind}" + (f" (rank {rank})" if rank else "")

    def link_seconds(self, sent: float, ranks: int, megabits: float) -> float:
        """The time in which one rank's link carries its part of the collectives. In a ring, an
        all-reduce passes on 2 (n - 1) / n of a message, and an all-gather n - 1 messages."""
        gathered = self.kind not in TORCH_HOOKS and Compressor.parse(self.compressor).gathered
        return sent * (ranks - 1) * (1 if gathered else 2 / ranks) * 8 / (megabits * 1e6)


def first_reaching(x: Sequence[float], losses: Sequence[float], target: float) -> float:
    """Where a curve first comes down to the target, between its points; infinite if never."""
    for i, loss in enumerate(losses):
        if loss <= target:
            if not i or math.isinf(losses[i - 1]):
                return x[i]
            return x[i] - (x[i] - x[i - 1]) * (target - loss) / (losses[i - 1] - loss)
    return math.inf
