"""Running a study from Python."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.compose import compose
from optatlas.pipeline.config import load_config
from optatlas.pipeline.driver import check_writable
from optatlas.pipeline.layout import ERROR_MARK, PACKAGE, RESULTS, WORK
from optatlas.pipeline.objects import as_file, as_keys
from optatlas.pipeline.study import load_study
from optatlas.results import Result, load

# The same copy of the package, however this process found it.
_COMMAND = "import sys; sys.path.insert(0, sys.argv.pop(1)); from optatlas.cli import main; main()"


def run(
    study: str,
    input: Any = None,
    *,
    name: str | None = None,
    dir: str | PathLike[str] = ".",
    size: str | None = None,
    sweeps: Mapping[str, Iterable[Any]] | None = None,
    **keys: Any,
) -> Result:
    """Run a study as ``optatlas run`` does, and print its progress.

    Only what changed since an earlier run in ``dir`` is computed.

    Args:
        study: The study's name; ``optatlas list`` shows them.
        input: The data of a case: a path, a DataFrame, an array, or a function that is defined in
            a file. Without it the study's benchmark runs.
        name: The case's name. By default it is the file's, or is made from the data's content.
            For a benchmark, a name that keeps it beside others of its size.
        dir: The working folder, which gets ``work/`` and ``results/``.
        size: A benchmark's size: smoke, quick (the default), standard or paper.
        sweeps: Values for some keys, as ``--sweep`` takes them. The result is then the sweep's.
        keys: The keys of the case or the benchmark, and ``device``. Nested keys are dicts, and a
            key that names a file also takes a DataFrame or an array.

    Returns:
        The finished result.

    Raises:
        InputError: The run failed. The message is the line that the command would print.
    """
    found, folder = load_study(study), Path(dir).expanduser().resolve()
    check_writable(folder)
    saved = folder / WORK / "inputs", found.suffixes
    inputs = [] if input is None else [as_file(input, *saved)]
    model = found.case if inputs else found.benchmark
    given, sweep = (as_keys(part, model, *saved) for part in (keys, sweeps or {}))
    config = compose(folder, [study], size=size, inputs=inputs, name=name, keys=given, sweep=sweep)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
        json.dump(config, file, ensure_ascii=False)
        file.flush()
        _command("run", "--config", file.name, "--dir", str(folder))
    ran = load_config(config)
    return load(folder / RESULTS / next(iter(ran.comparisons), ran.requests[0].folder))


def _command(*arguments: str) -> None:
    """Run the command in a process of its own: Snakemake takes over the signals, the current
    folder and the event loop, which a notebook needs."""
    errors = []
    with subprocess.Popen(
        [sys.executable, "-Puc", _COMMAND, str(PACKAGE.parent), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        start_new_session=True,
    ) as process:
        try:
            for line in process.stdout or ():
                if line.startswith(ERROR_MARK):
                    errors.append(line.removeprefix(ERROR_MARK).strip())
                else:
                    print(line, end="", flush=True)  # noqa: T201
        except KeyboardInterrupt:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
            process.communicate()
            raise
    if process.returncode:
        raise InputError(
            errors[-1] if errors else f"the run ended with status {process.returncode}"
        )
