"""Every job that a config asks for."""

from pathlib import Path

from optatlas.pipeline.config import Config
from optatlas.pipeline.fingerprints import Fingerprints
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import HASH_CACHE
from optatlas.pipeline.runs import Job, Run
from optatlas.pipeline.study import load_study


class Plan:
    """The runs of a config, and their jobs by path."""

    def __init__(self, config: Config, cache: Path | None = HASH_CACHE) -> None:
        self.config = config
        self.hashes = HashCache(cache)
        fingerprints = Fingerprints(self.hashes)
        self.runs: list[Run] = []
        for name, benchmark in config.benchmarks.items():
            run = Run(load_study(name), config.size, benchmark, config, self.hashes, fingerprints)
            run.study.plan_benchmark(run, benchmark)
            self.runs.append(run)
        for (name, case_name), case in config.cases.items():
            run = Run(load_study(name), case_name, case, config, self.hashes, fingerprints)
            run.study.plan_case(run, case)
            self.runs.append(run)
        self.publishers: dict[str, Job] = {run.folder: run.publish() for run in self.runs}
        """Each run's last job, by the run's folder."""
        self.jobs = {job.path: job for run in self.runs for job in run.jobs.values()}
        self.studies = {run.study.name: run.study for run in self.runs}
