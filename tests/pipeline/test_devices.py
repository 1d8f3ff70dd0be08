"""Which jobs get a GPU, and which one. The machine's GPUs are only counted, so none is needed."""

import os
import re
import subprocess
import sys

import pytest

from optatlas.pipeline.config import load_config
from optatlas.pipeline.gpus import GPUS
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.plan import Plan

MINE = f"{WORKFLOW}/config/examples/auctions/my_method.py:flat_rate"


def trainers(monkeypatch, gpus, device="auto", **settings):
    monkeypatch.setenv(GPUS, str(gpus))
    config = {"benchmarks": ["auctions"], "device": device, "settings": {"auctions": settings}}
    jobs = Plan(load_config(config), None).jobs.values()
    return [job.spec for job in jobs if job.spec.step == "train"]


def test_a_key_holds_the_resolved_device_and_a_checkpoints_does_not(monkeypatch):
    without, cpu, on_gpu, cuda = (
        trainers(monkeypatch, *given, methods=["rochetnet"])[0]
        for given in [(0,), (2, "cpu"), (2,), (0, "cuda")]
    )
    assert (without.device, on_gpu.device) == ("cpu", "cuda")
    assert without.key == cpu.key != on_gpu.key == cuda.key
    assert cpu.checkpoint_key == cuda.checkpoint_key


@pytest.mark.parametrize(("device", "expected"), [("auto", "cpu"), ("cuda", "cuda")])
def test_a_users_function_meets_a_gpu_only_when_asked(device, expected, monkeypatch):
    specs = trainers(monkeypatch, 2, device, extra_methods=[MINE])
    assert {spec.device for spec in specs} == {expected}


def test_each_job_sees_the_least_used_gpu(tmp_path):
    code = """import os, pathlib, sys
from optatlas.pipeline.gpus import take_gpus
take_gpus(pathlib.Path(), 1)
print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True); sys.stdin.read()"""
    env = os.environ | {GPUS: "2", "CUDA_VISIBLE_DEVICES": "5,7"}

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        job = subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, env=env, **pipes)
        return job, job.stdout.readline().strip()

    jobs = [start(), start(), start()]
    jobs[1][0].communicate()
    jobs[1] = start()
    assert [device for _, device in jobs] == ["5", "7", "5"]
    for job, _ in jobs:
        job.communicate()


def test_snakemake_runs_one_job_to_a_gpu(optatlas, tmp_path, monkeypatch):
    monkeypatch.setenv(GPUS, "3")
    command = ["run", "auctions", "--size", "smoke", "--set", "methods=[grand_bundle]", "--"]
    dry = optatlas(tmp_path, *command, "--dry-run")
    asked = dict(re.findall(r"rule (auctions_\w+):.*?resources: .*?gpu=(\d)", dry, re.S))
    assert [rule for rule, count in asked.items() if count == "1"] == ["auctions_train"]
    first = ["--until", "auctions_generate", "--verbose"]
    assert "'gpu': 3" in optatlas(tmp_path, *command, *first)
    output = optatlas(tmp_path, *command, *first, "--forceall", "--resources", "gpu=6")
    assert "'gpu': 6" in output
