import itertools
from pathlib import Path

import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, DAGSettings, ResourceSettings

from optatlas.core.files import read_json
from optatlas.pipeline.jobspec import JobSpec
from optatlas.pipeline.launch import run_job
from optatlas.pipeline.layout import PUBLIC, WORKFLOW
from optatlas.report.claims import Claim
from optatlas.report.findings import FINDINGS


def planned(config):
    """The arguments and outputs of the workflow's own jobs, in an order in which they can run."""
    with SnakemakeApi() as api:
        loaded = api.workflow(
            ResourceSettings(cores=1),
            ConfigSettings(config=config),
            snakefile=WORKFLOW / "Snakefile",
        )
        loaded.dag(DAGSettings())
        workflow = loaded._workflow
        workflow._prepare_dag(forceall=False, ignore_incomplete=True, lock_warn_only=True)
        workflow._build_dag()
        jobs = itertools.chain.from_iterable(workflow.dag.toposorted())
        return [(job.params.job, job.output) for job in jobs if job.name != "all"]


@pytest.fixture
def benchmark(tmp_path, monkeypatch):
    """Run a benchmark up to its claims in this process, where `monkeypatch` can break a method.

    The settings change those of `smoke` size.
    """
    count = itertools.count()

    def run(study, **settings):
        (folder := tmp_path / f"run{next(count)}").mkdir()
        monkeypatch.chdir(folder)
        config = {"benchmarks": [study], "size": "smoke", "device": "cpu"}
        for arguments, outputs in planned(config | {"settings": {study: settings}}):
            spec, record = JobSpec.from_json(arguments[1]), Path(outputs.record)
            if spec.step in ("plot", "publish"):
                continue
            for path in map(Path, outputs):
                (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
            run_job(spec, record, dict(name.split(":")[::-1] for name in arguments[4:]), Path())
        (findings,) = folder.glob(f"work/**/{PUBLIC}/{FINDINGS}")
        return [Claim(**claim) for claim in read_json(findings)["claims"]]

    return run
