"""Where things are: the workflow's own files, and the names inside a working folder."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_PACKED = PACKAGE / "_workflow"
WORKFLOW = _PACKED if _PACKED.is_dir() else PACKAGE.parents[1]
"""The folder that holds the Snakefile: inside the package in a wheel, else the checkout."""

WORK, RESULTS = "work", "results"
RECORD = "job.json"
"""A job's one declared output, written last."""
LOG = "job.log"
PUBLIC = "public"
"""The part of a job's folder that is published."""
SUMMARY = "summary.json"
HASH_CACHE = Path(".snakemake/optatlas/hashes.json")
DONE_MARK = "done in "
ERROR_MARK = "error: "
"""Starts the last line of a failed job's log."""
