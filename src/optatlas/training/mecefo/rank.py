"""One rank. Start it yourself with ``python -m optatlas.training.mecefo.rank HOST:PORT``."""

import argparse
import contextlib
import importlib
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

import torch

from optatlas.core.devices import resolve_device
from optatlas.core.errors import InputError
from optatlas.training.mecefo.links import Broken, Links, Place
from optatlas.training.mecefo.settings import Job, Parts, split_address
from optatlas.training.mecefo.sources import Source
from optatlas.training.mecefo.stacked import RECOMPUTING, Stacked
from optatlas.training.mecefo.staged import BuiltIn, Staged
from optatlas.training.mecefo.wire import Message, Wire
from optatlas.training.mecefo.worker import Holdings, Worker
from optatlas.training.workload import WorkloadFunction


def serve(
    address: tuple[str, int],
    rank: int,
    wait: float = 0.0,
    function: Callable[[], WorkloadFunction | None] = lambda: None,
) -> NoReturn:
    """Work for the supervisor at ``address``, and end the process when it is done or gone.
    ``function`` loads a workload's function that has no name by which a rank could find it."""
    try:
        wire = Wire(_connect(address, wait))
    except InputError as error:
        _leave(f"error: {error}")
    try:
        _leave(_obey(wire, address[0], rank, function))
    except Exception as error:
        _fail(wire, error)


def _leave(complaint: str | None) -> NoReturn:
    if complaint:
        os.write(2, f"{complaint}\n".encode())
    os._exit(bool(complaint))  # an orderly exit would wait for threads that are stuck on dead peers


def _fail(wire: Wire, error: Exception) -> NoReturn:
    known = isinstance(error, InputError)
    text = str(error) if known else f"{type(error).__name__}: {error}"
    # What the model raised may be this node's fault. A broken rule would be broken anywhere.
    wire.send("error", text=text, final=known and error.__cause__ is None)
    _leave(f"error: {error}" if known else traceback.format_exc())


def _connect(address: tuple[str, int], wait: float) -> socket.socket:
    deadline = time.monotonic() + wait
    while True:
        try:
            return socket.create_connection(address)
        except OSError as error:
            if time.monotonic() >= deadline:
                place = f"{address[0]}:{address[1]}"
                raise InputError(f"no supervisor answers at {place} ({error})") from None
            time.sleep(0.2)


def _messages(wire: Wire) -> Iterator[Message]:
    while (messages := wire.receive()) is not None:
        yield from messages


def _beat(wire: Wire, seconds: float) -> None:
    while True:
        wire.send("beat")
        time.sleep(seconds)


def _model(first: Message, device: torch.device, function: WorkloadFunction | None) -> Staged:
    job, source = Job(**first["job"]), Source(**first["source"])
    source.function = source.function or function
    if source.built_in:
        return BuiltIn(job, source, first["seed"], device)
    importlib.import_module(RECOMPUTING)
    torch.backends.mha.set_fastpath_enabled(False)  # its nested tensors cannot be sent
    model = Stacked(job, source, Parts(**first["parts"]), first["seed"], device, first["cut"])
    model.batches(first["step"], [])  # it reads past the earlier steps while the others train
    return model


def _obey(
    wire: Wire, host: str, rank: int, function: Callable[[], WorkloadFunction | None]
) -> str | None:
    """Follow the supervisor's messages in order, so that a commit always precedes the next plan."""
    wire.send("hello", rank=rank, pid=os.getpid())
    messages, gone = _messages(wire), f"rank {rank}: the supervisor is gone"
    first: Message = next(messages, Message(kind="stop", complaint=gone))
    if first["kind"] == "stop":
        return first["complaint"]
    threading.Thread(target=_beat, args=(wire, first["beat"]), daemon=True).start()
    # Resolved here, since this node may have a GPU where the supervisor's has none.
    device, gpu = torch.device(resolve_device(first["device"])), None
    if device.type == "cuda":
        local = int(os.environ.get("SLURM_LOCALID", rank)) if first["external"] else rank
        torch.cuda.set_device(device := torch.device("cuda", local % torch.cuda.device_count()))
        gpu = str(torch.cuda.get_device_properties(device).uuid)
    held = Holdings(_model(first, device, function()), device, Path(first["folder"]))
    place = Place(rank, (host, first["store"]), wire.socket.getsockname()[0], first["patience"])
    wire.send("ready", gpu=gpu)
    turn, worker = threading.Lock(), None
    for message in messages:
        if message["kind"] == "stop":
            return message["complaint"]
        if message["kind"] == "commit" and worker:
            message["arrived"] = time.perf_counter()
            with turn:
                held.commit(message["step"], message["norm"])
            worker.commits.put(message)
        elif message["kind"] == "plan":
            if worker:
                worker.links.abandon()
                worker.commits.put({})
            worker = Worker(held, Links(place, turn, message["nccl"]), wire, message)
            threading.Thread(target=_work, args=(worker, turn), daemon=True).start()
    return gone


def _work(worker: Worker, turn: threading.Lock) -> None:
    """Each generation has a thread of its own, which may stay stuck long after it is over."""
    try:
        if worker.held.device.type == "cuda":
            torch.cuda.set_device(worker.held.device)
        with turn:
            worker.run()
        while not worker.links.stale:  # peers may still be reading from its groups
            worker.commits.get()
    except Broken as error:
        worker.wire.send("broken", generation=worker.orders["generation"], text=str(error))
    except Exception as error:
        _fail(worker.wire, error)
    with contextlib.suppress(RuntimeError):
        worker.links.close()


def main() -> None:
    """Join a job whose ``listen`` setting is the address on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="the supervisor's HOST:PORT")
    parser.add_argument(
        "--rank", type=int, default=os.environ.get("SLURM_PROCID"), help="default: SLURM_PROCID"
    )
    parser.add_argument("--wait", type=float, default=600, help="seconds to wait for an answer")
    args = parser.parse_args()
    if args.rank is None:
        sys.exit("error: give --rank, or start it with srun")
    try:
        serve(split_address(args.address), args.rank, args.wait)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
