"""Every job that a config asks for, and which of them are out of date."""

from functools import partial
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.files import read_json
from optatlas.pipeline.config import Config, Request
from optatlas.pipeline.fingerprints import Fingerprints
from optatlas.pipeline.gpus import count_gpus
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.identity import Identity, map_files
from optatlas.pipeline.layout import HASH_CACHE, RECORD, RESULTS, WORK
from optatlas.pipeline.publishing import is_published
from optatlas.pipeline.runs import Job, Run
from optatlas.pipeline.study import Benchmark, Case, load_study
from optatlas.pipeline.values import FunctionName


class Plan:
    """The runs of a config, and their jobs by path."""

    def __init__(self, config: Config, cache: Path | None = HASH_CACHE) -> None:
        self.config, self.hashes = config, HashCache(cache)
        code = Fingerprints(self.hashes)
        identity = partial(Identity, self.hashes, code, config.upstream)
        runs: dict[Request, Run] = {}
        for asked in config.requests:
            study, settings = load_study(asked.study), asked.settings
            device = _device(config.device, settings)
            run = Run(study, asked.name, settings, device, identity, config.upstream, asked.variant)
            run.chooses_device = config.device == "auto" or config.was_auto
            (study.plan_case if isinstance(settings, Case) else study.plan_benchmark)(run, settings)
            runs[asked] = run
        self.runs = list(runs.values())
        self.publishers: dict[str, Job] = {run.folder: run.publish() for run in self.runs}
        """The job that writes each result, by the result's folder."""
        self.jobs = {job.path: job for run in self.runs for job in run.jobs.values()}
        self.sweeps: list[list[Run]] = []
        """The points of each sweep."""
        for folder, members in config.comparisons.items():
            points = [asked.point for asked in members if folder.startswith("sweeps/")]
            results = [self.publishers[asked.folder] for asked in members]
            job = runs[members[0]].compare(folder, results, points)
            self.publishers[folder] = self.jobs[job.path] = job
            self.sweeps += [[runs[asked] for asked in members]] if points else []
        self.studies = {run.study.name: run.study for run in self.runs}
        code.save()

    def job(self, path: str) -> Job:
        """The job that works in this folder."""
        if path not in self.jobs:  # a queued cluster job loads the Snakefile again when it starts
            raise InputError(
                f"{WORK}/{path} is no job of this config; if that changed after it was planned, "
                "run again"
            )
        return self.jobs[path]

    def outdated(self, root: Path) -> set[str]:
        """The jobs with no record of the planned key and inputs, or with a file that was cut, and
        those that publish a result which is not whole. Snakemake finds what follows from them."""
        found = set()
        for path, job in self.jobs.items():
            folder = root / WORK / path
            try:
                key, inputs, sizes = self.hashes.derived("job", folder / RECORD, _recorded)
            except (InputError, KeyError, TypeError):
                key, inputs, sizes = None, {}, {}
            planned = {name: self.jobs[name].spec.key for name in inputs if name in self.jobs}
            if key != job.spec.key or inputs != planned or _resized(folder, sizes):
                found.add(path)
        for result, job in self.publishers.items():
            if not is_published(root / RESULTS / result, job.spec.key, self.hashes):
                found.add(job.path)
        return found


def _recorded(record: Path) -> tuple[str, dict[str, Any], dict[str, int]]:
    content = read_json(record)
    return content["spec"]["key"], content["inputs"], content["sizes"]


def _resized(folder: Path, sizes: dict[str, int]) -> bool:
    """A missing file is left to Snakemake, which makes it again only if it is needed."""
    files = ((folder / name, size) for name, size in sizes.items())
    return any(file.exists() and file.stat().st_size != size for file, size in files)


def _device(choice: str, settings: Benchmark | Case) -> str:
    """Resolve ``auto``. A user's function may hold constants on the CPU, so its run stays there,
    with the rivals that it is timed against."""
    if choice != "auto":
        return choice
    named: list[Path | FunctionName] = []
    map_files(settings, named.append)
    own_code = any(isinstance(name, FunctionName) for name in named)
    return "cpu" if own_code or not count_gpus() else "cuda"
