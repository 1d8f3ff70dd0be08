"""Replaying a step as a CUDA graph: its many small kernels then cost one launch."""

from collections.abc import Callable

import torch

_WARM_UP_CALLS = 3


class Replayed:
    """Calls ``step``, which must work in place on tensors of fixed shape and never synchronise.

    On CUDA the first calls run as they are, to build FFT plans, and later ones replay a graph.
    """

    def __init__(self, step: Callable[[], None], device: str) -> None:
        self._step, self._calls = step, 0
        self._stream = torch.cuda.Stream() if torch.device(device).type == "cuda" else None
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        """Take one step."""
        self._calls += 1
        if self._stream is None:
            self._step()
        elif self._calls <= _WARM_UP_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step()
            torch.cuda.current_stream().wait_stream(self._stream)
        else:
            if self._graph is None:
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._step()
            self._graph.replay()
