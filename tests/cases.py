"""A case's own jobs in this process, which spares a test the start of the real command."""

import contextlib
import shutil
from pathlib import Path

from optatlas.pipeline.jobspec import JobSpec
from optatlas.pipeline.launch import run_job
from optatlas.pipeline.layout import PUBLIC
from tests.verdicts.conftest import planned


def run_case(folder, study, *, plot=False, **keys):
    """The folder of what the jobs would publish, with findings.json in place of a summary."""
    config = {"cases": {study: {"own": keys | {"input": str(keys["input"])}}}, "device": "cpu"}
    with contextlib.chdir(folder):
        for arguments, outputs in planned(config):
            spec, record = JobSpec.from_json(arguments[1]), Path(outputs.record)
            if spec.step == "publish" or (spec.step.startswith("plot") and not plot):
                continue
            for path in map(Path, outputs):
                (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
            run_job(spec, record, dict(name.split(":")[::-1] for name in arguments[4:]), Path())
            if (public := record.with_name(PUBLIC)).exists():
                shutil.copytree(public, "result", dirs_exist_ok=True)
    return folder / "result"
