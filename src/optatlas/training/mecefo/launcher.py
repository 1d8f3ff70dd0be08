"""Starts local ranks by forking a process that has torch loaded, and ends them with itself."""

import contextlib
import ctypes
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial

import torch

from optatlas.core import forks
from optatlas.core.errors import InputError
from optatlas.training.forking import can_fork, pickled
from optatlas.training.mecefo.rank import serve
from optatlas.training.workload import WorkloadFunction

_PR_SET_PDEATHSIG = 1


class Launcher:
    """The supervisor's handle on that process.

    Args:
        fork: Fork it from this one where that is safe, which saves importing torch. This one must
            have started no thread.
        function: A workload's function, for ranks that cannot find it by name.
        imports: Modules to import once for all ranks.
    """

    def __init__(
        self,
        fork: bool = False,
        function: WorkloadFunction | None = None,
        imports: Sequence[str] = (),
    ) -> None:
        fork = fork and can_fork()
        try:
            load = b"" if fork else pickled(function, function)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"the function cannot be sent to the ranks ({error}); name it as file.py:function"
            ) from None
        ours, theirs = socket.socketpair()
        self._process: subprocess.Popen[bytes] | None = None
        if not fork:
            command = [sys.executable, "-m", __name__, str(theirs.fileno()), *imports]
            paths = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], env=os.environ | paths
            )
            assert self._process.stdin
            with contextlib.suppress(BrokenPipeError), self._process.stdin as pipe:
                pipe.write(load)
        elif (pid := forks.fork()) == 0:
            try:
                ours.close()
                _tend(theirs, lambda: function, imports)
            finally:
                os._exit(0)
        else:
            self._pid = pid
        theirs.close()
        self._socket, self._line = ours, ours.makefile("rw")

    def _ask(self, *words: object) -> int:
        try:
            self._line.write(" ".join(map(str, words)) + "\n")
            self._line.flush()
            return int(self._line.readline())
        except (OSError, ValueError):
            raise InputError("the process that starts ranks has ended; run again") from None

    def start(self, address: tuple[str, int], rank: int) -> int:
        """Start a rank, and return its process id."""
        return self._ask("start", *address, rank)

    def kill(self, rank: int) -> None:
        """SIGKILL a rank's process, if it has one."""
        self._ask("kill", rank)

    def close(self) -> None:
        """End it and all its ranks, and wait until they are gone."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
            self._line.close()
        self._socket.close()
        if self._process:
            self._process.wait()
        else:
            os.waitpid(self._pid, 0)


def _tend(
    connection: socket.socket,
    function: Callable[[], WorkloadFunction | None],
    imports: Sequence[str],
) -> None:
    """A child is reaped only after it is killed, so that its id cannot be another's by then."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor ends the job
    torch.set_num_threads(1)
    # Otherwise each rank's first backward pass imports the first, which takes most of a second.
    for name in ("torch.fx.experimental.symbolic_shapes", *imports):
        importlib.import_module(name)
    children: dict[str, int] = {}
    parent = os.getpid()

    def end(rank: str) -> None:
        if pid := children.pop(rank, None):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    with contextlib.suppress(OSError):
        for line in connection.makefile():
            verb, *address, rank = line.split()
            end(rank)
            if verb == "start":
                children[rank] = forks.fork()
                if not children[rank]:
                    os.close(connection.detach())
                    if sys.platform == "linux":  # reaches even a frozen rank
                        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                    if os.getppid() != parent:
                        os._exit(1)
                    serve((address[0], int(address[1])), int(rank), function=function)
            connection.sendall(b"%d\n" % children.get(rank, 0))
    for rank in list(children):
        end(rank)


if __name__ == "__main__":
    loader = partial(pickle.loads, sys.stdin.buffer.read())  # from the supervisor's own pipe
    _tend(socket.socket(fileno=int(sys.argv[1])), loader, sys.argv[2:])
    os._exit(0)
