"""The workflow's own jobs in a test's process, which spares the start of the real command and
lets `monkeypatch` reach a method."""

import contextlib
import itertools
import shutil
from pathlib import Path

from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, DAGSettings, ResourceSettings

from optatlas.core.files import read_json
from optatlas.pipeline.jobspec import JobSpec
from optatlas.pipeline.launch import run_job
from optatlas.pipeline.layout import PUBLIC, WORKFLOW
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


def run_jobs(folder, config, *, plot=False):
    """The folder of what the jobs would publish, with findings.json in place of a summary."""
    with contextlib.chdir(folder):
        for arguments, outputs in planned(config | {"device": "cpu"}):
            spec, record = JobSpec.from_json(arguments[1]), Path(outputs.record)
            if spec.step == "publish" or (spec.step.startswith("plot") and not plot):
                continue
            for path in map(Path, outputs):
                (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
            run_job(spec, record, dict(name.split(":")[::-1] for name in arguments[4:]), Path())
            if (public := record.with_name(PUBLIC)).exists():
                shutil.copytree(public, "result", dirs_exist_ok=True)
    return folder / "result"


def run_case(folder, study, input, *, plot=False, **keys):
    return run_jobs(folder, {"cases": {study: {"a": keys | {"input": str(input)}}}}, plot=plot)


def findings_of(result):
    return read_json(result / FINDINGS)
