"""A case's real jobs in this process, without the fixed cost of the command and its figures."""

from contextlib import chdir
from pathlib import Path

from optatlas.pipeline.jobspec import JobSpec
from optatlas.pipeline.launch import run_job
from tests.verdicts.conftest import planned


def delivered(folder, study, input, **keys):
    """The folder of a case's artefacts and its ``findings.json``."""
    config = {"cases": {study: {"a": {"input": str(input), **keys}}}, "device": "cpu"}
    with chdir(folder):
        for arguments, outputs in planned(config):
            spec, record = JobSpec.from_json(arguments[1]), Path(outputs.record)
            if spec.step.startswith(("plot", "publish")):
                continue
            for path in map(Path, outputs):
                (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
            run_job(spec, record, dict(name.split(":")[::-1] for name in arguments[4:]), Path())
    (public,) = folder.glob(f"work/{study}/*/deliver/public")
    return public
