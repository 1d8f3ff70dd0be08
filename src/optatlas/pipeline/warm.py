"""Starting local jobs by forking a process that has already imported their libraries.

Importing torch or seaborn takes longer than most short jobs. A server imports each once a run, and
``start.py`` hands it the job. The server loads no code of the project, so an edit is
always seen, and this module imports only the standard library.
"""

import atexit
import contextlib
import ctypes
import functools
import gc
import importlib
import io
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

ADDRESS = "OPTATLAS_WARM"
"""The variable that holds the server's socket. Set it to ``off`` to start every job afresh."""
# Only libraries that start no thread and open no device on import are safe to fork. A large one
# is listed in parts, between which a job that does not need it can start.
_MODULES = {
    "": "argparse csv hashlib importlib.metadata logging tempfile uuid",
    "charset_normalizer": "charset_normalizer",
    "cvxpy": "cvxpy",
    "fontTools": "fontTools.subset",
    "h5py": "h5py",
    "jinja2": "jinja2",
    "lazy_loader": "lazy_loader",
    "numba": "numba numba.core.registry",
    "numpy": "numpy numpy.random",
    "pandas": "pandas",
    "pydantic": "pydantic.main pydantic.fields pydantic.type_adapter",
    "pylatexenc": "pylatexenc.latexencode",
    "POT": "torch",  # which it imports wherever that is installed
    "pypdf": "pypdf",
    "PyYAML": "yaml",
    "scipy": "scipy.special scipy.linalg scipy.optimize",
    "seaborn": "matplotlib matplotlib.axes matplotlib.pyplot scipy.special scipy.linalg"
    " scipy.optimize scipy.stats seaborn"
    " matplotlib.backends.backend_agg matplotlib.backends.backend_pdf",
    "torch": "torch torch._dynamo",  # any optimiser of torch's loads the second
    "xopen": "xopen",
}
# What a library would otherwise set up in every job, at its first use.
_FIRST_USES: dict[str, Callable[[Any], object]] = {
    "numba.core.registry": lambda module: module.cpu_target.target_context.refresh(),
    "pydantic.type_adapter": lambda module: module.TypeAdapter(list[int]),
}
_ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
_STREAMS = [0, 1, 2, 3]  # the rule passes the terminal as 3
_STARTED, _GRACE_SECONDS = b"+", 5
_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


@contextlib.contextmanager
def serving(expected: Iterable[str] = ()) -> Iterator[None]:
    """Offer a server to the jobs started inside. It ends when this process does, however. While
    no job waits, it imports the ``expected`` libraries."""
    if sys.platform != "linux" or ADDRESS in os.environ:
        yield
        return
    import subprocess  # every job's client imports this module, and needs neither
    import tempfile

    # The folder is private, so no other user can hand in a job.
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
            address = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "jobs")
            listener.bind(address)
            listener.listen(socket.SOMAXCONN)
            server = subprocess.Popen(
                [sys.executable, "-P", __file__, str(listener.fileno()), *expected],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                env=os.environ | _ONE_THREAD,
            )
            stack.enter_context(server)
            os.environ[ADDRESS] = address
            stack.callback(os.environ.pop, ADDRESS)
        yield


def hand_over(libraries: Iterable[str]) -> int | None:
    """Have the server run this program, and return its exit status; None if it cannot."""
    address = os.environ.pop(ADDRESS, "off")
    # Thread pools are sized on import, so the server suits one-thread jobs only.
    if address == "off" or os.environ.get("OMP_NUM_THREADS") != "1":
        return None
    order = {"argv": sys.argv, "path": sys.path, "cwd": os.getcwd(), "env": dict(os.environ)}
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(address)
            socket.send_fds(server, [b" "], _STREAMS)
            server.sendall(json.dumps(order | {"libraries": list(libraries)}).encode() + b"\n")
            if server.recv(1) != _STARTED:
                return None
        except OSError:
            return None
        return (server.recv(1) or b"\1")[0]


def _modules(libraries: Iterable[str]) -> list[str]:
    names = ("", "numpy", "pydantic", *libraries)
    return [module for library in names for module in _MODULES.get(library, "").split()]


@functools.cache
def _load(name: str) -> None:
    module = importlib.import_module(name)
    if name in _FIRST_USES:
        with contextlib.suppress(AttributeError):  # it is no part of the library's promised API
            _FIRST_USES[name](module)


def _serve(listener: socket.socket) -> dict[str, Any]:
    """Take orders until the input closes. This returns only in a job's process, with its order."""
    ahead = _modules(sys.argv[2:])
    while True:
        ready = select.select([sys.stdin, listener], [], [], 0 if ahead else None)[0]
        if sys.stdin in ready:
            break
        if not ready:
            _load(ahead.pop(0))
            continue
        client = listener.accept()[0]
        streams = socket.recv_fds(client, 1, len(_STREAMS))[1]
        with client.makefile("rb") as lines:
            line = lines.readline()
        if line.endswith(b"\n"):  # or the client was killed
            order = json.loads(line)
            for module in _modules(order["libraries"]):
                _load(module)
            gc.freeze()  # or a job's collections would copy every shared page
            if not os.fork():
                listener.close()
                _fork_and_watch(client)
                for number, stream in zip(_STREAMS, streams, strict=True):
                    os.dup2(stream, number)
                    os.close(stream)
                return order
        client.close()
        for stream in streams:
            os.close(stream)
        _reap(os.WNOHANG)
    listener.close()
    _reap(0)
    os._exit(0)  # tearing the libraries down would only keep the run waiting


def _reap(options: int) -> None:
    """Wait for children, so that the jobs' time and memory count towards the run's."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _fork_and_watch(client: socket.socket) -> None:
    """Return in a child. The parent ties it to the client: either ends when the other does."""
    client.sendall(_STARTED)
    if not (job := os.fork()):
        client.close()
        return
    try:
        woken, wake = socket.socketpair()
        wake.setblocking(False)
        signal.set_wakeup_fd(wake.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        while not (ended := os.waitpid(job, os.WNOHANG))[0]:
            if client in select.select([client, woken], [], [])[0]:
                os.kill(job, signal.SIGTERM)  # it may remove its temporary files
                if not select.select([woken], [], [], _GRACE_SECONDS)[0]:
                    os.kill(job, signal.SIGKILL)
            woken.recv(64)
        code = os.waitstatus_to_exitcode(ended[1])
        client.sendall(bytes([code if code >= 0 else 128 - code]))
    finally:
        os._exit(0)


def _main() -> None:
    gc.disable()
    # Holding 3 keeps a library from opening a file where the job's terminal will go.
    if (given := int(sys.argv[1])) != _STREAMS[-1]:
        os.dup2(given, _STREAMS[-1])
        os.close(given)
    order = _serve(socket.socket(fileno=_STREAMS[-1]))
    gc.enable()
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    sys.argv[:], sys.path[:] = order["argv"], order["path"]
    importlib.invalidate_caches()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int) and all(t.daemon for t in threading.enumerate()[1:]):
            _exit_quickly(stop.code)
        raise


def _exit_quickly(code: int) -> None:
    """End as Python would, but for tearing the libraries down, which copies every shared page."""
    files = [item for item in gc.get_objects() if type(item) in _BUFFERED]
    atexit._run_exitfuncs()
    for file in (*files, sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            file.flush()
    ctypes.CDLL(None).fflush(None)
    os._exit(code)


if __name__ == "__main__":
    _main()
