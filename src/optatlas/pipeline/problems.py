"""Planning benchmarks whose problems each name, in ``only``, the methods that suit them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError, suggest
from optatlas.pipeline.runs import Run


def check_methods(run: Run, names: Iterable[str], key: str) -> None:
    """Refuse a setting that names a method which is neither built in nor the user's."""
    known = dict.fromkeys([*run.study.methods, *run.methods])
    for name in names:
        if name not in known:
            place = f"{run.study.name}, {key}"
            raise InputError(f"{place}: there is no method '{name}'; {suggest(name, known)}")


def chosen(run: Run, only: Sequence[str] | None) -> list[str]:
    """The methods to run on one problem. A user's own run on every problem."""
    check_methods(run, only or (), "only")
    return [m for m in run.methods if not only or m in only or m not in run.study.methods]


def plan_solves(run: Run, listed: Mapping[str, Any], paths: Sequence[Path]) -> None:
    """A ``generate`` job, and a ``solve`` job for each method. A method's problems share a job,
    as most take less time than starting one."""
    given = {name: problem for name, problem in listed.items() if problem}
    problems = {name: problem.replace(only=()) for name, problem in given.items()}
    files = {file.name: file for file in paths}
    for seeds in run.seed_blocks:
        run.add("generate", seeds=seeds, problems=problems, files=files)
        for method in run.methods:
            own = {n: problems[n] for n, p in given.items() if method in chosen(run, p.only)}
            if own or files:
                run.add("solve", method=method, seeds=seeds, problems=own, files=files)
    if not any(job.spec.step == "solve" for job in run.jobs.values()):
        raise InputError(f"settings.{run.study.name}: no chosen method runs on any of the problems")
