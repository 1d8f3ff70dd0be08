"""A case's jobs in the test's own process, which spares the seconds that the command takes."""

import contextlib
import io
from pathlib import Path

import pandas as pd

from optatlas.core.files import read_json
from optatlas.pipeline.jobspec import JobSpec
from optatlas.pipeline.launch import run_job
from optatlas.pipeline.layout import PUBLIC, RECORD
from optatlas.pipeline.step import COLUMNS
from optatlas.report.findings import FINDINGS
from tests.verdicts.conftest import planned


def run_case(folder, study, **keys):
    """All but publishing. Returns the folder of what the case delivers, and its findings."""
    with contextlib.chdir(folder):
        for arguments, outputs in planned({"cases": {study: {"a": keys}}, "device": "cpu"}):
            if (spec := JobSpec.from_json(arguments[1])).step != "publish":
                for path in map(Path, outputs):
                    (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
                inputs = dict(name.split(":")[::-1] for name in arguments[4:])
                run_job(spec, Path(outputs.record), inputs, Path())
    (findings,) = folder.glob(f"work/**/{PUBLIC}/{FINDINGS}")
    return findings.parent, read_json(findings)


def measured(folder):
    """The rows that such a case would publish as ``metrics.csv``."""
    text = "".join(read_json(record)["metrics"] for record in folder.glob(f"work/**/{RECORD}"))
    return pd.read_csv(io.StringIO(text), names=COLUMNS["metrics"])
