"""The supervisor's ranks: starting them, admitting them, and noticing that they are gone."""

import selectors
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from optatlas.core.errors import InputError
from optatlas.training.mecefo.launcher import Launcher
from optatlas.training.mecefo.links import distributed
from optatlas.training.mecefo.settings import Supervision
from optatlas.training.mecefo.wire import Message, Wire
from optatlas.training.workload import WorkloadFunction


@dataclass
class Member:
    """A connection, and the rank behind it once it has said which."""

    wire: Wire
    heard: float
    rank: int | None = None
    pid: int | None = None
    gpu: str | None = None


class Roster:
    """Owns the sockets, the store and the local processes. ``welcome`` goes to each new rank."""

    def __init__(
        self,
        ranks: range,
        supervision: Supervision,
        welcome: Any,
        fork: bool,
        function: WorkloadFunction | None = None,
    ) -> None:
        self._ranks, self._supervision = ranks, supervision
        self.external = supervision.listen is not None
        self.ready: dict[int, Member] = {}
        self.pids: dict[int, int] = {}
        """Of the ranks that run, or are starting."""
        self._selector = selectors.DefaultSelector()
        # Before the sockets and the store's thread exist, which a fork would copy.
        self._launch = partial(Launcher, function=function, imports=welcome.get("imports", ()))
        self._launcher = None if self.external else self._launch(fork)
        self._listener = _listening(*supervision.address)
        self.address: tuple[str, int] = self._listener.getsockname()[:2]
        self._selector.register(self._listener, selectors.EVENT_READ)
        # Left to itself, the store would listen on every interface.
        bound = _listening(self.address[0], 0)
        host, port = bound.getsockname()[:2]
        self._store: Any = distributed.TCPStore(
            host, port, is_master=True, wait_for_workers=False, master_listen_fd=bound.detach()
        )
        self.welcome = welcome | {"store": port, "external": self.external}
        self.welcome |= {"beat": supervision.frozen_after / 5, "patience": supervision.patience}

    def _members(self) -> list[Member]:
        return [key.data for key in self._selector.get_map().values() if key.data]

    def start(self, rank: int) -> None:
        """Start a local rank."""
        if self._launcher:
            self.pids[rank] = self._launcher.start(self.address, rank)

    def remove(self, rank: int) -> None:
        """Kill a rank if it is local, and cut its line, which ends it if it is not."""
        if self._launcher:
            self._launcher.kill(rank)
        for member in self._members():
            if member.rank == rank:
                self._hang_up(member)
        self.ready.pop(rank, None)
        self.pids.pop(rank, None)

    def renew(self) -> None:
        """End every local rank, and load Python and torch again, as a restarted job does."""
        if self._launcher:
            for rank in list(self.pids):
                self.remove(rank)
            self._launcher.close()
            self._launcher = self._launch()

    def _hang_up(self, member: Member) -> None:
        self._selector.unregister(member.wire.socket)
        member.wire.socket.close()

    def poll(self, seconds: float) -> Iterator[tuple[int, Message]]:
        """What ranks have said, and a ``gone`` message for each that has died or frozen."""
        now = time.monotonic()  # before reading, so that a pause of ours is not taken for theirs
        for key, _ in self._selector.select(seconds):
            if key.data is None:
                member = Member(Wire(self._listener.accept()[0]), time.monotonic())
                self._selector.register(member.wire.socket, selectors.EVENT_READ, member)
            elif key.data.wire.socket.fileno() >= 0:
                yield from self._read(key.data)
        for member in self._members():
            if now - member.heard > self._supervision.frozen_after:
                yield from self._lost(member, "it stopped answering")

    def _lost(self, member: Member, why: str) -> Iterator[tuple[int, Message]]:
        if member.wire.socket.fileno() >= 0:
            self._hang_up(member)
            if member.rank is not None:
                yield member.rank, {"kind": "gone", "text": why}

    def _read(self, member: Member) -> Iterator[tuple[int, Message]]:
        member.heard = time.monotonic()
        if (messages := member.wire.receive()) is None:
            yield from self._lost(member, "its process ended")
        for message in messages or ():
            if member.wire.socket.fileno() < 0:
                return
            if member.rank is None:
                self._admit(member, message)
                continue
            if message["kind"] == "ready":
                member.gpu, self.ready[member.rank] = message["gpu"], member
            yield member.rank, message

    def _admit(self, member: Member, hello: Message) -> None:
        rank, pid = hello.get("rank"), hello.get("pid")
        if type(rank) is not int or type(pid) is not int or rank not in self._ranks:
            complaint = f"this job has ranks 0 to {self._ranks[-1]}, not {rank}"
        elif any(other.rank == rank for other in self._members()):
            complaint = f"rank {rank} is running already"
        elif not self.external and self.pids.get(rank) != pid:
            complaint = "this job starts its own ranks; set listen to start them yourself"
        else:
            member.rank, member.pid, self.pids[rank] = rank, pid, pid
            member.wire.send("job", **self.welcome)
            return
        member.wire.send("stop", complaint=f"error: {complaint}")
        self._hang_up(member)

    def close(self, complaint: str | None = None) -> None:
        """End every rank."""
        if self._launcher:
            self._launcher.close()
        for member in self._members():
            member.wire.send("stop", complaint=complaint)
            self._hang_up(member)
        self._selector.close()
        self._listener.close()
        self._store = None


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"listen: cannot listen on {host}:{port} ({error.strerror}); "
            "give this machine's name and a free port"
        ) from None
