"""One generation's process groups. They stand alone, since torch's default group cannot change
its members."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from optatlas.training.mecefo.plans import Plan

distributed: Any = torch.distributed
FORWARD, BACKWARD, STATE = range(3)


class Broken(Exception):
    """A peer is gone, or a newer generation has begun."""


@dataclass(frozen=True)
class Place:
    """How a rank reaches the others."""

    rank: int
    store: tuple[str, int]
    host: str
    """Its own address, which is the only one that it listens on."""
    patience: float


class Links:
    """Sends, receives and all-reduces.

    Args:
        place: This rank's.
        turn: The lock that a rank computes under. It is let go for each wait, so a newer
            generation can begin while this one is stuck on a dead or frozen peer.
        nccl: Whether every rank has a GPU of its own. Otherwise tensors go through host memory.
    """

    def __init__(self, place: Place, turn: Any, nccl: bool) -> None:
        self.place, self._turn, self._nccl, self.stale = place, turn, nccl, False
        self._members: list[int] = []
        self._groups: dict[Any, Any] = {}
        self._sending: list[tuple[Any, Tensor]] = []

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Let go of the lock. Afterwards, go on only if this is still the newest generation."""
        self._turn.release()
        try:
            yield
        except RuntimeError as error:
            raise Broken(str(error)) from None
        finally:
            self._turn.acquire()
        if self.stale:
            raise Broken("a newer generation has begun")

    def _device_waiting(self) -> AbstractContextManager[None]:
        return self._synchronised() if self._nccl else self.waiting()

    @contextmanager
    def _synchronised(self) -> Iterator[None]:
        with self.waiting():  # NCCL's wait only holds up the stream
            yield
            torch.cuda.current_stream().synchronize()

    def form(
        self, generation: int, members: Sequence[int], plan: Plan, blocks: Sequence[int]
    ) -> None:
        """Build the groups. Every rank goes through them in one order, so none waits in a ring."""
        place, self._members = self.place, list(members)
        wanted: dict[Any, Sequence[int]] = {"world": members}
        wanted |= {ranks: ranks for ranks in map(plan.holders, blocks) if len(ranks) > 1}
        if self._nccl:  # it has no tags, and runs a group's messages in turn
            for pair in (p for each in plan.pipelines for p in pairwise(each.nodes)):
                ranks = sorted(node.rank for node in pair)
                wanted |= {(str(tag), *ranks): ranks for tag in (FORWARD, BACKWARD)}
            # By default torch ends a process whose peer has died. At 2 it only drops the group.
            os.environ["TORCH_NCCL_ASYNC_ERROR_HANDLING"] = "2"
            if place.host in ("127.0.0.1", "::1"):
                os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        with self.waiting():
            timeout = timedelta(seconds=place.patience)
            store = distributed.TCPStore(*place.store, timeout=timeout, wait_for_workers=False)
            for key, group in wanted.items():
                if place.rank in group and not self.stale:
                    prefixed = distributed.PrefixStore(f"{generation}/{key}", store)
                    own = prefixed, group.index(place.rank), len(group)
                    if self._nccl and key != "world":
                        self._groups[key] = distributed.ProcessGroupNCCL(*own)
                    else:
                        self._groups[key] = gloo_group(*own, place.host, timeout)

    def _route(self, peer: int, tag: int) -> tuple[Any, int, bool]:
        if self._nccl and tag != STATE:
            ranks = sorted((self.place.rank, peer))
            return self._groups[str(tag), *ranks], ranks.index(peer), True
        return self._groups["world"], self._members.index(peer), False

    def send(self, tensor: Tensor, peer: int, tag: int) -> None:
        """Start a send, which :meth:`flush` finishes."""
        group, index, direct = self._route(peer, tag)
        tensor = (tensor if direct else tensor.cpu()).detach().contiguous()
        with self.waiting():
            self._sending.append((group.send([tensor], index, tag), tensor))

    def receive(self, shape: Sequence[int], device: torch.device, peer: int, tag: int) -> Tensor:
        """A float32 tensor from a peer."""
        group, index, direct = self._route(peer, tag)
        tensor = torch.empty(*shape, device=device if direct else "cpu")
        with self._device_waiting():
            group.recv([tensor], index, tag).wait()
        return tensor.to(device)

    def flush(self) -> None:
        """Wait for all sends."""
        with self._device_waiting():
            while self._sending:
                self._sending[0][0].wait()
                del self._sending[0]

    def add_up(self, tensor: Tensor, ranks: tuple[int, ...]) -> Tensor:
        """The sum over the ranks that hold a stage."""
        if len(ranks) == 1:
            return tensor
        total = tensor if self._nccl else tensor.cpu()
        with self._device_waiting():
            self._groups[ranks].allreduce([total]).wait()
        return total.to(tensor.device)

    def abandon(self) -> None:
        """From another thread: end this generation. A dead peer hangs NCCL with no error."""
        self.stale = True
        for key, group in list(self._groups.items()) if self._nccl else ():
            if key != "world":
                group.abort()

    def close(self) -> None:
        """Drop every reference. That closes the sockets, and wakes whoever waits on them."""
        self._groups.clear()
        self._sending.clear()


def gloo_group(store: Any, rank: int, size: int, host: str, timeout: timedelta) -> Any:
    """A gloo group that listens on ``host`` alone."""
    gloo = distributed.ProcessGroupGloo
    options = gloo._Options()
    options._devices = [gloo.create_device(hostname=host)]
    options._timeout, options._threads = timeout, 1
    return gloo(store, rank, size, options)
