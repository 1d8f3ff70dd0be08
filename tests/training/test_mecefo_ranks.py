"""Real processes, on loopback. Ranks are forked from this process, which saves an import."""

import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from optatlas.core.errors import InputError
from optatlas.core.forks import fork
from optatlas.pipeline.config import load_config
from optatlas.pipeline.plan import Plan
from optatlas.training.mecefo import policies
from optatlas.training.mecefo.emulation import emulate
from optatlas.training.mecefo.faults import inject_faults
from optatlas.training.mecefo.rank import serve
from optatlas.training.mecefo.settings import Job, Supervision
from optatlas.training.mecefo.supervisor import Supervisor
from optatlas.training.mecefo.traces import Event
from optatlas.training.model_files import load_model
from tests.cases import findings_of, run_case

SMALL = {"width": 16, "heads": 2}
JOB = Job(model=SMALL, steps=10, batch=2, context=16, accumulation=2, evaluation_windows=8)


@pytest.fixture
def supervisor(tokens, tmp_path):
    def build(job=JOB, policy=policies.mecefo, trace=(), **settings):
        settings = Supervision(**{"patience": 120, "frozen_after": 60} | settings)
        return Supervisor(job, tokens, tmp_path, policy, trace, settings, fork=True)

    return build


def same(one, other, atol=0.0):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), atol=atol, rtol=0)
    return True


def events(supervisor, kind):
    return [entry for entry in supervisor.ledger.entries if entry.event == kind]


def forked(work):
    if (pid := fork()) == 0:
        try:
            work()
        finally:
            os._exit(1)
    return pid


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("policy", [policies.mecefo_balanced, policies.drop])
def test_real_ranks_equal_the_emulation(supervisor, corpus, policy):
    job = JOB.replace(model=SMALL | {"blocks": 4}, stages=3, savings={"refresh": 4})
    trace = [Event(2, 0), Event(4, 2), Event(6, 0, False), Event(7, 2, False), Event(8, 4)]
    run = supervisor(job, policy, trace)
    assert same(run.run(), emulate(job, corpus, policy, trace).model, 1e-5)
    assert [e.rank for e in events(run, "failure")] == [0, 2, 4]
    assert [e.rank for e in events(run, "rejoin")] == [0, 2]
    assert [commit.step for commit in run.ledger.commits] == list(range(10))
    assert all(commit.unshared > 0 for commit in run.ledger.commits)


def test_kills_deaths_while_groups_form_and_a_freeze_are_survived(supervisor):
    job = JOB.replace(steps=100_000)
    run = supervisor(job, rejoin_after=0, frozen_after=3)
    _, faults = inject_faults(run, ["kill", "kill", "double", "freeze"])
    assert [(b.survivors_kept, b.steps_lost <= 1) for b in faults] == [(True, True)] * 4
    assert events(run, "failure")[-1].detail == "it stopped answering"
    assert [commit.step for commit in run.ledger.commits] == list(range(run.step))


def test_exact_takeover_ends_with_the_failure_free_weights(supervisor, tokens, tmp_path):
    job = JOB.replace(steps=30)
    run = supervisor(job, policies.exact, rejoin_after=0)
    struck, faults = inject_faults(run, ["kill"] * 2, stop=False)
    assert len(faults) == 2
    assert same(struck, Supervisor(job, tokens, tmp_path / "calm", fork=True).run())


def test_a_job_that_loses_every_rank_resumes_from_the_checkpoint(supervisor, corpus):
    run = supervisor(JOB, policies.exact, [Event(6, r) for r in range(4)], checkpoint_every=4)
    assert same(run.run(), emulate(JOB, corpus).model, 1e-5)
    assert [(e.step, e.steps_lost) for e in events(run, "resume")] == [(4, 2)]


def test_a_restart_waits_for_the_node_and_replaces_every_rank(supervisor, corpus):
    trace = [Event(5, 1), Event(8, 1, False)]
    run = supervisor(JOB, policies.restart_waiting, trace, checkpoint_every=3)
    assert same(run.run(), emulate(JOB, corpus).model, 1e-5)
    assert [(e.steps_lost, e.rank) for e in events(run, "failure")] == [(2, 1)]
    assert len(events(run, "restart")) == 1


def test_no_rank_outlives_a_killed_supervisor_and_the_job_carries_on(supervisor, corpus, tmp_path):
    def alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    job = JOB.replace(steps=30, replicas=1)
    child = forked(supervisor(job, checkpoint_every=2).run)
    wait_for((tmp_path / "latest.json").exists)
    pids = list(json.loads((tmp_path / "ranks.json").read_text())["pids"].values())
    os.kill(pids[0], signal.SIGSTOP)
    owned = {os.readlink(fd) for p in (child, *pids) for fd in Path(f"/proc/{p}/fd").iterdir()}
    tables = (Path(f"/proc/net/{name}") for name in ("tcp", "tcp6"))
    rows = [line.split() for t in tables if t.exists() for line in t.read_text().splitlines()]
    hosts = {row[1][:-5] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in owned}
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    assert hosts == {"0100007F"}  # 127.0.0.1
    wait_for(lambda: not any(map(alive, pids)))
    with pytest.raises(InputError, match="another job's checkpoint"):
        supervisor(job.replace(lr=1))
    again = supervisor(job)
    assert 0 < again.step < 30
    assert same(again.run(), emulate(job, corpus).model, 1e-5)


def test_ranks_started_one_by_one_join_and_a_wrong_one_is_turned_away(supervisor, corpus):
    job, done = JOB.replace(replicas=1), []
    run = supervisor(job, listen="127.0.0.1:0")

    def launch():
        host, port = address = run.roster.address
        with socket.create_connection(address) as stray:
            stray.sendall(b"GET / HTTP/1.1\r\n\r\n")
        done.extend(forked(lambda rank=rank: serve(address, rank)) for rank in (0, 7))
        command = [sys.executable, "-m", "optatlas.training.mecefo.rank", f"{host}:{port}"]
        done.append(subprocess.Popen(command, env=os.environ | {"SLURM_PROCID": "1"}))

    assert same(run.run(launch), emulate(job, corpus).model, 1e-5)
    codes = [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in done[:2]]
    assert [*codes, done[2].wait(60)] == [0, 1, 0]


@pytest.mark.parametrize(("device", "ranks"), [("auto", "auto"), ("cpu", None)])
def test_ranks_that_you_start_choose_their_own_device(tmp_path, device, ranks):
    (tmp_path / "a.txt").write_text("text")
    case = {"input": str(tmp_path / "a.txt"), "listen": "127.0.0.1:0"}
    plan = Plan(load_config({"device": device, "cases": {"mecefo": {"a": case}}}))
    (job,) = (job for job in plan.jobs.values() if job.spec.step == "train")
    assert job.spec.settings.get("rank_device") == ranks


def test_failures_that_cannot_be_survived_are_one_line(supervisor):
    with pytest.raises(InputError, match="ranks 0, 1, 2, 3 did not connect"):
        supervisor(listen="127.0.0.1:0", patience=0.1).run()
    with pytest.raises(InputError, match="diverged at step"):
        supervisor(JOB.replace(lr=1e30, replicas=1)).run()


def test_a_case_learns_public_reviews_through_a_trace(public_data, tmp_path):
    (tmp_path / "trace.csv").write_text("step,rank,event\n30,0,recover\n10,0,fail\n")
    keys = {"method": "mecefo", "steps": 50, "trace": "trace.csv", "context": 16, "lr": 0.01}
    keys |= {"accumulation": 1, "tensorboard": True}
    file = public_data / "training/sentiment_dev_paired.tsv"
    case = run_case(tmp_path, "mecefo", plot=True, input=str(file), **keys)
    findings = findings_of(case)
    shares = pd.Series(list(file.read_bytes())).value_counts(normalize=True)
    loss = findings["headline"]["value"]
    assert loss < -shares @ shares.map(math.log) - 0.1  # better than knowing each byte's share
    found = pd.read_csv(case / "events.csv")
    assert list(found["event"]) == ["failure", "takeover", "rejoin", "handback"]
    assert list(found["rank"]) == [0, 1, 0, 1]
    assert load_model(case).vocabulary == 256
    (written,) = tmp_path.glob("tensorboard/mecefo/*/mecefo/training")
    losses = EventAccumulator(str(written)).Reload().Scalars("loss")
    assert [each.step for each in losses] == list(range(1, 51))
