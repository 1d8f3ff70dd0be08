"""Kills, second runs and full disks."""

import contextlib
import gzip
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from optatlas.pipeline import warm

RESULT = "results/benchmarks/smoke/auctions"
SMOKE = ["run", "auctions", "--size", "smoke"]
TRAINING = [*SMOKE, "--set", "methods=[bundleflow_warm]", "--set", "training.steps=400"]
KILLS = int(os.environ.get("OPTATLAS_KILLS", "1"))
SLOW = """import pathlib, time
from optatlas.auctions.grand_bundle import grand_bundle

def slow(task):
    with open("started", "a") as starts:
        starts.write("x")
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    return grand_bundle(task)
"""
UNZIPPING = """import pathlib, time
from optatlas.formats.text import unzipped

def slow(task):
    with unzipped(pathlib.Path("bids.gz"), 100):
        pathlib.Path("started").touch()
        time.sleep(600)
"""


@contextlib.contextmanager
def started(folder, *arguments):
    """The command and its own server, in a process group that is killed at the end."""
    with (folder / f"output-{time.monotonic_ns()}").open("w+") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "optatlas", *arguments],
            cwd=folder,
            stdout=output,
            stderr=output,
            env={key: value for key, value in os.environ.items() if key != warm.ADDRESS},
            start_new_session=True,
        )
        process.said = lambda: (folder / output.name).read_text()
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def untimed(folder):
    tables = [
        pd.read_csv(folder / RESULT / name, dtype=str) for name in ("metrics.csv", "curves.csv")
    ]
    return [table[table["timed"] == "False"].to_csv() for table in tables]


@pytest.fixture(autouse=True)
def frequent_checkpoints(monkeypatch):
    monkeypatch.setenv("OPTATLAS_CHECKPOINT_SECONDS", "0.1")


@pytest.fixture(scope="module")
def undisturbed(optatlas, tmp_path_factory):
    folder, start = tmp_path_factory.mktemp("undisturbed"), time.monotonic()
    optatlas(folder, *TRAINING)
    return untimed(folder), time.monotonic() - start


@pytest.mark.xdist_group("kills")
@pytest.mark.parametrize("trial", range(KILLS))
def test_a_run_killed_at_a_random_moment_ends_the_same(trial, undisturbed, optatlas, tmp_path):
    metrics, seconds = undisturbed
    delay = random.Random(trial).uniform(0, seconds)
    while True:  # a run that ended first does not count
        with (
            started(tmp_path, *TRAINING) as process,
            contextlib.suppress(subprocess.TimeoutExpired),
        ):
            process.wait(delay)
        if process.returncode == -signal.SIGKILL:
            break
        for name in ("work", "results", ".snakemake"):
            shutil.rmtree(tmp_path / name)
        delay *= 0.8
    optatlas(tmp_path, *TRAINING)
    assert untimed(tmp_path) == metrics


@pytest.mark.xdist_group("kills")
def test_training_resumes_from_its_checkpoint(undisturbed, optatlas, tmp_path):
    with started(tmp_path, *TRAINING):
        wait_for(lambda: any(tmp_path.glob("work/auctions/smoke/train/**/0.safetensors")))
    assert "warm BundleFlow resumes at step" in optatlas(tmp_path, *TRAINING)
    assert untimed(tmp_path) == undisturbed[0]
    assert not any(tmp_path.glob("work/**/checkpoints"))


@pytest.mark.slow
def test_a_live_run_is_refused_and_an_orphan_is_awaited(optatlas, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    command = [*SMOKE, "--set", "methods=[slow.py:slow]", "--set", "seeds=[0]"]
    with started(tmp_path, *command) as first:
        wait_for((tmp_path / "started").exists)
        line = optatlas(tmp_path, *command, fails=True)
        assert f"another run (process {first.pid} on " in line
        assert "another run" in optatlas(tmp_path, *command, "--", "--quiet", fails=True)
        assert "auctions_plot" in optatlas(tmp_path, *command, "--", "--dry-run")

        first.kill()  # the scheduler alone: its job goes on
        first.wait()
        assert "No result yet" in (tmp_path / "results/report.html").read_text()
        with started(tmp_path, *command) as second:
            wait_for(lambda: "Waiting for jobs of an interrupted run" in second.said())
            (tmp_path / "go").touch()
            assert second.wait(300) == 0, second.said()
    assert (tmp_path / "started").read_text() == "x"
    assert (tmp_path / RESULT / "summary.json").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_says_so_and_leaves_no_temporary_file(number, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    (tmp_path / "bids.gz").write_bytes(gzip.compress(b"1"))
    (tmp_path / "slow.py").write_text(UNZIPPING)
    with started(tmp_path, *SMOKE, "--set", "methods=[slow.py:slow]") as run:
        wait_for((tmp_path / "started").exists)
        assert any(scratch.rglob("content*"))
        os.killpg(run.pid, number)
        assert run.wait(120) == 128 + number
        assert run.said().splitlines()[-1].startswith("Interrupted; the same command carries on")
        assert "killed" not in run.said() + (tmp_path / "results/report.html").read_text()
        wait_for(lambda: not any(scratch.rglob("content*")))


def test_a_read_only_folder_is_refused_at_once(small_disk, optatlas):
    subprocess.run(["mount", "-o", "remount,ro", str(small_disk)], check=True)
    line = optatlas(small_disk, *SMOKE, fails=True)
    assert line == f"error: {small_disk} is read-only; choose another working folder with --dir"


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", str(tmp_path)]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root on Linux")
    yield tmp_path
    subprocess.run(["umount", "--lazy", str(tmp_path)], check=True)


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_result_and_marks_it(small_disk, optatlas):
    command = [*SMOKE, "--set", "methods=[grand_bundle]"]
    optatlas(small_disk, *command)
    before = {path: path.read_bytes() for path in (small_disk / RESULT).rglob("*.*")}
    with contextlib.suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    larger = [*command, "--set", "problems.regions-10.buyers=100000"]
    assert "No space left on device" in optatlas(small_disk, *larger, fails=True)
    assert {path: path.read_bytes() for path in before} == before
    assert "Out of date" in (small_disk / "results/report.html").read_text()

    (small_disk / "filler").unlink()
    optatlas(small_disk, *command)
    assert "Out of date" not in (small_disk / "results/report.html").read_text()
