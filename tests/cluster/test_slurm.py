"""The shipped profile on a real Slurm."""

import ipaddress
import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

from optatlas.pipeline.layout import WORKFLOW

pytestmark = pytest.mark.cluster

EXAMPLES = Path(__file__).parents[2] / "config/examples"
RESULT = "results/benchmarks/smoke/auctions"
SMOKE = ["run", "auctions", "--size", "smoke"]
PROFILE = ["--", "--profile", "profiles/slurm", "--slurm-init-seconds-before-status-checks", "2"]
PROFILE += ["--seconds-between-status-checks", "2", "--latency-wait", "2"]
HUNGRY = """import time
import numpy as np
from optatlas.auctions.grand_bundle import grand_bundle

def hungry(task):
    ballast = np.ones(2_300_000_000, np.uint8)
    time.sleep(4)
    return grand_bundle(task)
"""


def untimed(folder):
    metrics = pd.read_csv(folder / RESULT / "metrics.csv", dtype=str)
    return metrics[metrics["timed"] == "False"].to_csv()


def start(folder, *arguments):
    command = [sys.executable, "-m", "optatlas", *arguments]
    with (folder / "output").open("w") as output:
        return subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)


def test_slurm_listens_on_loopback_only(slurm):
    sockets = [s for daemon in slurm.daemons for s in psutil.Process(daemon.pid).net_connections()]
    listening = [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN]
    assert len(listening) >= 2
    assert all(ipaddress.ip_address(address).is_loopback for address in listening)


def test_a_study_gives_the_local_metrics_and_survives_a_killed_scheduler(slurm, optatlas, tmp_path):
    command = [*SMOKE, "--set", "methods=[bundleflow_warm, grand_bundle]"]
    optatlas(tmp_path, *command, "--dir", "local")

    before = set(slurm.jobs("--states=all"))
    slurm.partition("DOWN")
    first = start(tmp_path, *command, "--dir", "on slurm", *PROFILE)
    (job,) = slurm.wait_for(slurm.jobs)
    first.kill()
    first.wait()
    second = start(tmp_path, *command, "--dir", "on slurm", *PROFILE)
    slurm.wait_for(lambda: f"scancel {job}" in (tmp_path / "output").read_text())
    slurm.partition("UP")
    assert second.wait(600) == 0, (tmp_path / "output").read_text()

    assert set(slurm.jobs("--states=all")) - before == {job}  # grouped, and not submitted twice
    assert untimed(tmp_path / "on slurm") == untimed(tmp_path / "local")


def test_a_sweep_gives_the_local_table(slurm, optatlas, tmp_path):
    command = [*SMOKE, "--set", "methods=[bundleflow_warm, grand_bundle]"]
    command += ["--sweep", "training.menu_size=[4, 8]"]
    optatlas(tmp_path, *command, "--dir", "local")
    optatlas(tmp_path, *command, "--dir", "slurm", *PROFILE)
    local, remote = (
        pd.read_csv(tmp_path / folder / "results/sweeps/auctions/smoke/table.csv")
        for folder in ("local", "slurm")
    )
    assert set(local["training.menu_size"]) == {4, 8}
    pd.testing.assert_frame_equal(local, remote)


def test_an_edit_while_queued_gives_no_mislabelled_result(slurm, tmp_path):
    config = {"size": "smoke", "benchmarks": ["auctions"]}
    config["settings"] = {"auctions": {"methods": ["grand_bundle"], "holdout": {"test": 0.25}}}
    (tmp_path / "my.json").write_text(json.dumps(config))
    command = [sys.executable, "-m", "snakemake", "--snakefile", WORKFLOW / "Snakefile"]
    command += ["--profile", WORKFLOW / "profiles/slurm", *PROFILE[3:], "--retries", "0"]
    slurm.partition("DOWN")
    run = subprocess.Popen([*command, "--configfile", "my.json"], cwd=tmp_path)
    slurm.wait_for(slurm.jobs)
    (tmp_path / "my.json").write_text(json.dumps(config).replace("0.25", "0.3"))
    slurm.partition("UP")
    assert run.wait(600) != 0
    assert not (tmp_path / RESULT).exists()
    logs = "".join(log.read_text() for log in tmp_path.glob("work/**/job.log"))
    assert "changed after it was planned" in logs


def test_memory_grows_on_retry(slurm, optatlas, tmp_path):
    (tmp_path / "hungry.py").write_text(HUNGRY)
    changes = ["--set", "methods=[hungry.py:hungry]", "--set", "seeds=[0]"]
    before = set(slurm.jobs("--states=all"))
    optatlas(tmp_path, *SMOKE, *changes, *PROFILE)
    attempts = sorted(set(slurm.jobs("--states=all")) - before, key=int)
    asked = [
        slurm.ask("squeue", "--states=all", "-h", "--format=%m", "-j", job) for job in attempts
    ]
    assert asked == ["1500M", "3000M"]


def test_only_cuda_asks_for_a_gpu(slurm, tmp_path):
    slurm.partition("DOWN")
    for device, expected in (("auto", "N/A"), ("cuda", "gpu:1")):
        (folder := tmp_path / device).mkdir()
        # The flow needs no input, so it is queued at once.
        changes = ["--set", "methods=[bundleflow]", "--set", f"device={device}"]
        run = start(folder, *SMOKE, *changes, *PROFILE)
        slurm.wait_for(lambda: len(slurm.jobs()) == 1 + (device == "cuda"))  # noqa: B023
        asked = slurm.ask("squeue", "--noheader", "--Format=tres-per-job")
        run.kill()
        run.wait()
        slurm.ask("scancel", *slurm.jobs())
        slurm.wait_for(lambda: not slurm.jobs())
        assert expected in asked
        assert ("gpu" in asked) == (device == "cuda")
    slurm.partition("UP")


@pytest.mark.parametrize(
    ("given", "keys", "loss"),
    [
        ("mecefo/blocks.py:workload", [], 0.5),  # guessing gives 2.3
        ("asgo/logbook.jsonl", ["model=gpt2/", "fresh=true", "context=16"], 3.5),  # and here 5.5
    ],
    ids=["blocks", "gpt2"],
)
def test_mecefo_survives_the_death_of_a_rank_under_srun(slurm, tmp_path, given, keys, loss):
    config = {"model_type": "gpt2", "n_embd": 32, "n_layer": 2, "n_head": 2, "vocab_size": 256}
    (tmp_path / "gpt2").mkdir()
    (tmp_path / "gpt2/config.json").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    keys = [*keys, f"listen={address}", "steps=150", "lr=0.01", "checkpoint_every=20"]
    settings = [f"--set={key}" for key in (*keys, "frozen_after=60")]
    run = start(tmp_path, "run", "mecefo", "--input", EXAMPLES / given, *settings)
    command = ["srun", "--ntasks=4", "--mem=8G", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"]
    command += [sys.executable, "-m", "optatlas.training.mecefo.rank", address]
    ranks = subprocess.Popen(command, cwd=tmp_path)
    try:
        slurm.wait_for(lambda: any(tmp_path.glob("work/**/step-[1-9]*")))
        (file,) = tmp_path.glob("work/**/ranks.json")
        victim = psutil.Process(json.loads(file.read_text())["pids"]["1"])
        assert "slurmstepd" in victim.parent().name()
        assert victim.environ()["SLURM_PROCID"] == "1"
        listening = [
            s.laddr.ip
            for process in (victim, psutil.Process(ranks.pid))
            for s in process.net_connections()
            if s.status == psutil.CONN_LISTEN
        ]
        assert all(ipaddress.ip_address(address).is_loopback for address in listening)
        victim.kill()
        assert run.wait(600) == 0, (tmp_path / "output").read_text()
        assert ranks.wait(60) == 128 + signal.SIGKILL  # the worst of its tasks' codes
    finally:
        run.terminate()
        ranks.terminate()

    (case,) = tmp_path.glob("results/cases/mecefo/*")
    events = pd.read_csv(case / "events.csv")
    assert events[["event", "rank"]].to_numpy().tolist() == [["failure", 1], ["takeover", 0]]
    assert events["steps_lost"][0] <= 1
    assert json.loads((case / "summary.json").read_text())["headline"]["value"] < loss
