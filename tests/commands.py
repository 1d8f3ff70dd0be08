"""Running `python -m MODULE` in a fork of a process that has imported Snakemake, which is a third
of a short run's time. That process holds no code of the project. The examples in the docs, and the
tests of installs and faults, start the command as users do."""

import atexit
import multiprocessing
import os
import runpy
import sys
import tempfile
import threading
from pathlib import Path
from subprocess import CompletedProcess

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["snakemake.cli", "numpy", "pydantic.main", "jinja2"])


def _main(module, arguments, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, name in enumerate(streams, 1):
        os.dup2(os.open(name, os.O_WRONLY | os.O_APPEND), number)
    sys.argv[1:] = arguments
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    finally:
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):  # Snakemake would linger for a second
                thread.cancel()
        atexit._run_exitfuncs()  # multiprocessing would skip them


def run_module(module, arguments, folder, environment=os.environ):
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        arguments, streams = list(map(str, arguments)), (out.name, err.name)
        given = module, arguments, folder, dict(environment), streams
        (process := _FORKS.Process(target=_main, args=given)).start()
        process.join(900)
        process.kill()
        return CompletedProcess(
            arguments, process.exitcode, *(Path(s).read_text() for s in streams)
        )
