"""Using a finished case's saved menu, model or map on new input."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.formats.functions import load_function
from optatlas.pipeline.config import validate
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import SUMMARY
from optatlas.pipeline.publishing import checked_summary, damaged_files
from optatlas.pipeline.study import Apply, load_study

log = logging.getLogger("optatlas")


def applier_of(case: Path, summary: Mapping[str, Any]) -> Apply:
    """How this result is applied, or an error if it cannot be."""
    if summary.get("kind") != "case":
        raise InputError(
            f"{case}: has no {SUMMARY} of a case; name a folder like results/cases/STUDY/NAME"
        )
    study = load_study(summary["study"])
    if study.apply is None:
        raise InputError(f"a case of {study.name} saves nothing to apply; run it on the new input")
    return study.apply


def apply_case(case: Path, file: Path, out: Path, keys: Mapping[str, Any]) -> str:
    """Write the case's answer for ``file`` to ``out``, and return a line about it."""
    summary = checked_summary(case) or {}
    applier = applier_of(case, summary)
    if not file.exists():
        raise InputError(f"there is no file '{file}'")
    protected = [file, *(case / name for name in summary["files"])]
    if out.is_dir() or out.resolve() in [path.resolve() for path in protected]:
        raise InputError(
            f"--out {out} is a folder, the input or part of the case; choose a new file"
        )
    settings = validate(applier.settings, keys, "--set")
    line: str = load_function(applier.target)(case, file, out, settings)
    for name in damaged_files(case, summary, HashCache()):
        if (case / name).exists():
            log.warning("%s was cut or edited after it was published", case / name)
    return line
