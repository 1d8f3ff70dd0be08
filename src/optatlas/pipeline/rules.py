"""The plan as the rules see it: their input functions, params and resources."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient, expand
from snakemake.iocontainers import Wildcards

from optatlas.formats.yamlfile import read_yaml
from optatlas.pipeline.config import load_config
from optatlas.pipeline.gpus import GPUS, count_gpus
from optatlas.pipeline.layout import CHANGED, ERROR_MARK, PUBLIC, RECORD, RESULTS, WORK, job_folder
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.runs import COMPARE, Job
from optatlas.pipeline.session import Session, one_line_errors
from optatlas.pipeline.sharing import originals
from optatlas.pipeline.values import Places

Inputs = Callable[[Any], list[str]]
_TEMPLATE = f"{WORK}/template/{RECORD}"


class Jobs:
    """The table of jobs that a Snakefile's rules are matched to."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    def load(self, config: Mapping[str, Any], template: str) -> None:
        """Validate the config and plan its jobs. ``template`` is the record of ``local_step``,
        which shows a module's prefix."""
        self._prefix = template.removesuffix(_TEMPLATE)
        self.root = Path(self._prefix)
        with one_line_errors():
            files = [Path(file) for file in self._workflow.config_settings.configfiles]
            for file in files:
                read_yaml(file)  # Snakemake lets a repeated key win silently
            starts = [Path(), *(file.parent for file in reversed(files))]
            self._loaded = Plan(load_config(config, Places(starts, root=self.root)))
            if self._workflow.is_main_process:
                (self.root / CHANGED).mkdir(parents=True, exist_ok=True)
                os.utime(self.root / CHANGED)
        self.studies = list(self._loaded.studies)
        self.published = [f"{WORK}/{job.path}/{RECORD}" for job in self._loaded.publishers.values()]

    @cached_property
    def plan(self) -> Plan:
        """The plan with its devices settled, for the executor is known only after loading."""
        workflow, plan = self._workflow, self._loaded
        on_gpu = any(job.spec.device == "cuda" for job in plan.jobs.values())
        if workflow.non_local_exec:  # this machine's GPUs are not the cluster's
            os.environ[GPUS] = "0"
            if on_gpu and plan.config.device == "auto":
                return Plan(replace(plan.config, device="cpu", was_auto=True))
        elif on_gpu and count_gpus() and "gpu" not in workflow.global_resources:
            workflow.register_resource("gpu", count_gpus())
        return plan

    @cached_property
    def session(self) -> Session:
        """The run's hold on the working folder, for the handlers."""
        return Session(self.plan, self.root)

    @cached_property
    def _outdated(self) -> set[str]:
        if not self._workflow.is_main_process:
            return set()
        with one_line_errors():
            found = self.plan.outdated(self.root)
        self.plan.hashes.save()
        self.session.index_at_exit()
        return found

    @cached_property
    def _by_step(self) -> dict[tuple[str, str], dict[str, list[Job]]]:
        found: dict[tuple[str, str], dict[str, list[Job]]] = {}
        for run in self.plan.runs:
            steps = found[run.study.name, run.wildcard] = defaultdict(list)
            for job in run.jobs.values():
                steps[job.spec.step].append(job)
        return found

    @cached_property
    def _order(self) -> dict[str, int]:
        return {path: place for place, path in enumerate(self.plan.jobs)}

    def _job(self, study: str, step: str, wildcards: Any) -> Job:
        labels = dict(wildcards.items())
        return self._at(job_folder(labels.pop("study", study), step, **labels))

    def _at(self, path: str) -> Job:
        with one_line_errors():
            return self.plan.job(path)

    def _of_rule(self, rulename: str, wildcards: Any) -> Job:
        record = self._workflow.get_rule(rulename).output.record
        return self._job(*_source(str(record)), wildcards)

    def tracked(self, study: str, step: str) -> Inputs:
        """An input function for the job's code, settings and users' files. They count by their
        content, so their dates are ignored, and a stand-in is new when one of them has changed."""

        def inputs(wildcards: Any) -> list[str]:
            job = self._job(study, step, wildcards)
            # Snakemake would take braces in a name for wildcards.
            files = [ancient(name) for name in job.spec.files if "{" not in name]
            made = [self.plan.config.upstream[Path(name)] for name in job.spec.upstream]
            # Not ancient: Snakemake would then skip a copy whose original runs, however outdated.
            if self._workflow.is_main_process and (original := self._originals.get(job.path)):
                made.append(f"{WORK}/{original.path}/{RECORD}")
            return [CHANGED if job.path in self._outdated else ancient(CHANGED), *files, *made]

        return inputs

    @cached_property
    def _originals(self) -> dict[str, Job]:
        """For each job that repeats one of another point of its sweep, that one."""
        if not self.plan.sweeps:
            return {}
        rules = {
            _source(record): rule
            for rule in self._workflow.rules
            if re.match(rf"{re.escape(self._prefix)}{WORK}/\w+/\{{run", record := _record(rule))
        }

        def inputs_of(job: Job) -> list[Job]:
            wildcards, files = Wildcards(fromdict=job.wildcards), list[str]()
            for given in rules[job.path.partition("/")[0], job.spec.step].input[1:]:
                files += given(wildcards) if callable(given) else [given.apply_wildcards(wildcards)]
            return self._behind(files)

        main = self._workflow.is_main_process
        outdated = self._outdated if main else self.plan.outdated(self.root)

        def ended(job: Job) -> float:
            if job.path not in outdated:
                with suppress(OSError):  # on a cluster, other jobs are under way
                    return (self.root / WORK / job.path / RECORD).stat().st_mtime
            return math.inf

        found: dict[str, Job] = {}
        for runs in self.plan.sweeps:
            jobs = [job for run in runs for job in run.jobs.values() if job.spec.step != "publish"]
            found |= originals(jobs, inputs_of, ended)
        return found

    def _behind(self, files: Iterable[str]) -> list[Job]:
        """The jobs that make these files, in the plan's order."""
        start, paths = f"{self._prefix}{WORK}/", set()
        for path in (str(file).removeprefix(start) for file in files if file.startswith(start)):
            while path and path not in self._order:
                path = path.rpartition("/")[0]
            paths.add(path)
        return [self.plan.jobs[path] for path in sorted(paths - {""}, key=self._order.__getitem__)]

    def each(self, *outputs: str | Iterable[str], by: str = "") -> Inputs:
        """An input function: these outputs of other rules, for each of their jobs in the run.
        ``by`` keeps the jobs that have this job's ``problem`` or ``method``, or both."""
        patterns = [
            p for output in outputs for p in ([output] if isinstance(output, str) else output)
        ]

        def inputs(wildcards: Any) -> list[str]:
            files, wanted = [], {label: wildcards[label] for label in by.split()}.items()
            for pattern in patterns:
                study, step = _source(pattern)
                jobs = self._by_step.get((study, wildcards.run), {}).get(step, [])
                files += _expand(pattern, [job for job in jobs if wanted <= job.wildcards.items()])
            return files

        return inputs

    def linked(self, study: str, step: str, output: Iterable[str]) -> Inputs:
        """An input function: another rule's output, for those of its jobs that this step's job
        names in its ``links``."""

        def inputs(wildcards: Any) -> list[str]:
            links = self._job(study, step, wildcards).links
            return [
                file
                for pattern in output
                for file in _expand(
                    pattern, [job for job in links if job.spec.step == _source(pattern)[1]]
                )
            ]

        return inputs

    def to_publish(self, rules: Any) -> Inputs:
        """An input function: every record of the run, and every file under ``public``."""

        def inputs(wildcards: Any) -> list[str]:
            steps = self._by_step.get((wildcards.study, wildcards.run), {}).keys() - {"publish"}
            outputs = [getattr(rules, f"{wildcards.study}_{s}").output for s in sorted(steps)]
            wanted = (p for out in outputs for p in out if p == out.record or f"/{PUBLIC}" in p)
            return self.each(wanted)(wildcards)

        return inputs

    def to_compare(self, wildcards: Any) -> list[str]:
        """An input function: the record of the job that publishes each of the results."""
        job = self._job(wildcards.study, COMPARE, wildcards)
        return [f"{WORK}/{result.path}/{RECORD}" for result in job.links]

    def publisher(self, wildcards: Any) -> list[str]:
        """An input function: the record of the job that publishes a file; for the index, all."""
        if (self.root / RESULTS / wildcards.file).is_dir():  # Snakemake would take it for debris
            raise SystemExit(
                f"{ERROR_MARK}{RESULTS}/{wildcards.file} is a folder; name a file in it"
            )
        folder = "/".join(wildcards.file.split("/")[:3])
        jobs = [
            job for name, job in self.plan.publishers.items() if name == folder or "/" not in folder
        ]
        return [f"{WORK}/{job.path}/{RECORD}" for job in jobs]

    def lacking(self, wildcards: Any, output: Any) -> str:
        """What to say of a file that was asked for, and is not in its result."""
        why = (
            "its result has no such file"
            if self.publisher(wildcards)
            else "no run of this config makes it"
        )
        return f"{ERROR_MARK}{output[0]}: {why}"

    def arguments(self, wildcards: Any, input: Any, output: Any) -> list[str]:
        """The job's command line: its spec, and the jobs behind its inputs in the plan's order."""
        job = self._behind([output.record])[0]
        original, root = self._originals.get(job.path), f"--root={self.root}"
        inputs = [f"{j.spec.key}:{j.path}" for j in self._behind(input) if j is not original]
        copied = ["--same-as", original.path] if original else []
        return ["--spec", job.spec.to_json(), root, "--inputs", *inputs, *copied]

    def threads(self, wildcards: Any, rulename: str) -> int:
        """The job's threads."""
        job = self._of_rule(rulename, wildcards)
        return job.cost.threads[job.scale]

    def mem_mb(self, wildcards: Any, attempt: int, rulename: str) -> int:
        """Its memory, doubled on each retry."""
        job = self._of_rule(rulename, wildcards)
        return job.cost.mem_mb[job.scale] << (attempt - 1)

    def runtime(self, wildcards: Any, attempt: int, rulename: str) -> int:
        """Its minutes, which grow on each retry."""
        job = self._of_rule(rulename, wildcards)
        return job.cost.minutes[job.scale] * attempt

    def gpu(self, wildcards: Any, rulename: str) -> int:
        """Its GPUs: one, unless it starts a rank on each of this machine's."""
        job = self._of_rule(rulename, wildcards)
        return 0 if job.spec.device != "cuda" else max(1, job.cost.all_gpus and count_gpus())

    def group(self, wildcards: Any) -> str | None:
        """The cluster submission that the job shares with those that it is connected to.

        At smoke and quick size a study goes as one. At standard size and in cases a method's
        training takes its evaluation along. At paper size nothing is grouped, since Snakemake
        discards a whole group when one of its jobs fails.
        """
        config, labels = self.plan.config, dict(wildcards.items())
        if self._workflow.is_main_process and self._workflow.local_exec:
            return None  # groups would only slow the building of the DAG
        run = config.size if labels["run"] == "shared" and config.benchmarks else labels["run"]
        size = run.partition("-")[0]
        if self.plan.sweeps:  # its points wait for each other's jobs, which groups cannot
            return None
        if size in ("smoke", "quick") and config.device != "cuda":  # each would ask for a GPU
            return size
        return "_".join(labels.values()) if "method" in labels and size != "paper" else None


def _record(rule: Any) -> str:
    return str(rule.output.get("record") or "")


def _expand(pattern: str, jobs: list[Job]) -> list[str]:
    """``expand`` keeps the mark which stops a module's prefix from being added twice."""
    if not jobs:
        return []
    return expand(
        pattern, zip, **{k: [job.wildcards[k] for job in jobs] for k in jobs[0].wildcards}
    )


@cache
def _source(pattern: str) -> tuple[str, str]:
    """The study and the step whose file this is."""
    study, step = re.findall(r"([^/]+)/\{run[^/]*/([^/]+)/", pattern)[0]
    return study, step
