"""What a run with nothing to do costs, beside Snakemake alone with as many empty jobs."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from optatlas.core.files import read_json, write_json
from optatlas.pipeline.config import load_config
from optatlas.pipeline.layout import RECORD, RESULTS, SUMMARY, WORK, WORKFLOW
from optatlas.pipeline.plan import Plan
from optatlas.report.speed import Row, best_seconds

BARE = """
rule all:
    input: expand("out/{i}", i=range(%d))
rule empty:
    output: "out/{i}"
    shell: "touch {output}"
"""


def call(folder: Path, *arguments: str, expect: str = "") -> None:
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    if expect not in done.stdout + done.stderr:
        raise RuntimeError(f"{command} did not say {expect!r}")


def finished_folder(folder: Path, jobs: int) -> int:
    """Run a real benchmark, then widen it to ``jobs`` jobs with stand-in files: thousands of real
    jobs would take half an hour."""
    settings = {"methods": ["grand_bundle"], "seeds": [0], "seeds_per_job": 1}
    config = {"size": "smoke", "benchmarks": ["auctions"], "settings": {"auctions": settings}}
    (folder / "config.json").write_text(json.dumps(config))
    call(folder, "optatlas", "run", "--config", "config.json")
    settings["seeds"] = list(range((jobs - 4) // 2))
    (folder / "config.json").write_text(json.dumps(config))
    plan = Plan(load_config(config), cache=None)
    for path, job in plan.jobs.items():
        if not (own := folder / WORK / path).exists():
            shutil.copytree(own.with_name("seed0"), own)
        write_json(own / RECORD, read_json(own / RECORD) | {"spec": vars(job.spec), "inputs": {}})
        for file in own.rglob("*"):
            file.touch()
    ((result, publisher),) = plan.publishers.items()
    summary = folder / RESULTS / result / SUMMARY
    write_json(summary, json.loads(summary.read_text()) | {"key": publisher.spec.key})
    return len(plan.jobs)


def rows() -> Iterator[Row]:
    for wanted, budget in ((300, 5), (3000, 10)):
        with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as bare:
            jobs = finished_folder(Path(ours), wanted)
            Path(bare, "Snakefile").write_text(BARE % jobs)
            Path(bare, "out").mkdir()
            for job in range(jobs):
                Path(bare, "out", str(job)).touch()
            idle = partial(call, expect="Nothing to be done")
            peer = best_seconds(partial(idle, Path(bare), "snakemake", "--cores", "2"), 3)
            snakemake = ["snakemake", "-c2", "-s", str(WORKFLOW / "Snakefile"), "--configfile"]
            for command in (snakemake, ["optatlas", "run", "--config"]):
                seconds = best_seconds(partial(idle, Path(ours), *command, "config.json"), 3)
                work = f"`{command[0]}` with nothing to do, {jobs:,} jobs"
                yield Row(work, seconds, "Snakemake alone", peer, budget=budget)
