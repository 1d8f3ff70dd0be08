"""Where things are: the workflow's own files, and the names inside a working folder."""

import re
from pathlib import Path

from optatlas.pipeline.hashes import digest

PACKAGE = Path(__file__).resolve().parents[1]
_PACKED = PACKAGE / "_workflow"
WORKFLOW = _PACKED if _PACKED.is_dir() else PACKAGE.parents[1]
"""The folder that holds the Snakefile: inside the package in a wheel, else the checkout."""

WORK, RESULTS = "work", "results"
RECORD = "job.json"
"""What a job did and measured. It is written last, so a job is either whole or absent."""
LOG = "job.log"
PUBLIC = "public"
"""The part of a job's folder that is published."""
CHANGED = f"{WORK}/settings-or-code-changed"
"""An input of every job, which counts as new only where the job's record is out of date."""
SUMMARY = "summary.json"
PAGE = "report.html"
HASH_CACHE = Path(".snakemake/optatlas/hashes.json")
DONE_MARK = "done in "
ERROR_MARK = "error: "
"""Starts the last line of a failed job's log."""
_MAX_SLUG = 60


def slug(text: str) -> str:
    """A name that is safe in a path, a shell and a wildcard, and distinct for distinct text."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:_MAX_SLUG]
    return safe if safe == text else f"{safe}-{digest(text)[:8]}"


def job_folder(
    study: str, step: str, run: str, problem: str = "", method: str = "", seeds: str = ""
) -> str:
    """A job's folder under ``work/``, from the wildcards of its rule."""
    return "/".join(filter(None, [study, run, step, problem, method, seeds and f"seed{seeds}"]))


def result_folder(study: str, name: str, variant: str, *, case: bool) -> str:
    """A run's folder under ``results/``. ``name`` is a case's name, or a benchmark's size."""
    return (f"cases/{study}/{name}" if case else f"benchmarks/{name}/{study}") + variant
