"""Replicas of our language model under torchft, one of which is killed. All stay on loopback."""

import multiprocessing
import os
import socket
import time
from contextlib import ExitStack
from datetime import timedelta
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import psutil
import torch

from optatlas.core.errors import require
from optatlas.formats.corpus import Corpus
from optatlas.training.mecefo.links import distributed
from optatlas.training.mecefo.settings import Job
from optatlas.training.model import LanguageModel
from optatlas.training.trainer import backward, draw_windows

HOST, PATIENCE = "127.0.0.1", timedelta(seconds=60)
_FORK = multiprocessing.get_context("fork")


class Attempt(NamedTuple):
    """A step, as the replica that survives saw it end."""

    time: float
    replicas: int
    committed: bool


def _lighthouse(torchft: Any, silence_ms: int, line: Connection) -> None:
    timing = {"join_timeout_ms": 1000, "quorum_tick_ms": 5, "heartbeat_timeout_ms": silence_ms}
    server = torchft._torchft.LighthouseServer(f"{HOST}:0", 1, **timing)
    line.send(f"http://{HOST}:{server.address().rpartition(':')[2]}")
    line.recv()


def _manager(torchft: Any, lighthouse: str, silence_ms: int, /, **state: Any) -> tuple[Any, Any]:
    """Left to themselves, its store, its manager and its HTTP transport use every interface."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    bound, server = socket.create_server((HOST, 0)), torchft.manager.ManagerServer
    port = bound.getsockname()[1]
    store = distributed.TCPStore(HOST, port, is_master=True, master_listen_fd=bound.detach())
    torchft.manager.ManagerServer = lambda **keys: server(**keys | {"bind": f"{HOST}:0"})
    group = torchft.ProcessGroupGloo(timedelta(seconds=5))
    transport = require("torchft.checkpointing.pg_transport", "speed").PGTransport
    places = {"store_addr": HOST, "store_port": port, "hostname": HOST, "rank": 0, "world_size": 1}
    return store, torchft.Manager(
        group,
        min_replica_size=1,
        lighthouse_addr=lighthouse,
        heartbeat_interval=timedelta(milliseconds=silence_ms / 5),
        checkpoint_transport=transport(group, PATIENCE, torch.device("cpu")),
        **places | state,
    )


def _replica(
    torchft: Any, job: Job, corpus: Corpus, number: int, line: Connection, *quorum: Any
) -> None:
    model = LanguageModel(job.model, corpus.vocabulary)
    optimizer = torch.optim.AdamW(model.parameters(), job.lr, fused=True)

    def load(state: dict[str, Any]) -> None:
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])

    def state() -> dict[str, Any]:
        return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}

    keys: dict[str, Any] = {"load_state_dict": load, "state_dict": state, "init_sync": False}
    _store, manager = _manager(torchft, *quorum, replica_id=f"replica{number}", **keys)
    while True:
        manager.start_quorum()
        backward(model, draw_windows(corpus.train, job, 0, manager.current_step(), number))
        gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
        manager.allreduce(flat := torch.cat([g.flatten() for g in gradients])).wait()
        if committed := manager.should_commit():
            for own, mean in zip(
                gradients, flat.split([g.numel() for g in gradients]), strict=True
            ):
                own.copy_(mean.view_as(own))
            torch.nn.utils.clip_grad_norm_(model.parameters(), job.clip)
            optimizer.step()
        if number == 0:
            line.send(Attempt(time.monotonic(), manager.num_participants(), committed))


def after_a_kill(
    job: Job, corpus: Corpus, silence_ms: int, phase: float, steps: int
) -> list[Attempt]:
    """The attempts up to ``steps`` commits without the victim, timed from the kill.

    Args:
        job: The model, its batches and the number of replicas.
        corpus: The tokens.
        silence_ms: After so long with no heartbeat, the lighthouse takes a replica for dead.
        phase: How far into a step the kill comes, from 0 to 1.
        steps: How many commits to wait for.
    """
    os.environ["TORCHFT_USE_OTEL"] = "false"
    torchft, (ours, theirs) = require("torchft", "speed"), _FORK.Pipe()

    def heard() -> Any:
        if not ours.poll(PATIENCE.total_seconds()):
            raise RuntimeError("torchft made no progress")
        return ours.recv()

    with ExitStack() as stack:

        def start(work: Any, *arguments: Any) -> Any:
            (process := _FORK.Process(target=_quietly, args=(work, torchft, *arguments))).start()
            stack.callback(process.join)
            stack.callback(process.kill)
            return process

        processes, calm = [start(_lighthouse, silence_ms, theirs)], list[float]()
        quorum = heard(), silence_ms
        processes += [start(_replica, job, corpus, i, theirs, *quorum) for i in range(job.replicas)]
        while len(calm) < 10:
            if (attempt := heard()).committed and attempt.replicas == job.replicas:
                calm.append(attempt.time)
        sockets = [s for each in processes for s in psutil.Process(each.pid).net_connections()]
        if (hosts := {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}) != {HOST}:
            raise RuntimeError(f"torchft listens on {hosts}")
        time.sleep(phase * (calm[-1] - calm[0]) / 9)
        killed, attempts = time.monotonic(), list[Attempt]()
        processes[-1].kill()
        while sum(attempt.committed for attempt in attempts) < steps:
            attempt = heard()
            if attempt.time > killed and not (
                attempt.committed and attempt.replicas == job.replicas
            ):
                attempts.append(attempt._replace(time=attempt.time - killed))
        return attempts


def _quietly(work: Any, *arguments: Any) -> None:
    """It logs every quorum, and a traceback for the step that fails."""
    torch.set_num_threads(1)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    work(*arguments)
