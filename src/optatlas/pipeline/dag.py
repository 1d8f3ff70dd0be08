"""The plan as Snakemake sees it: the functions that the rules are written with."""

import atexit
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.formats.yamlfile import read_yaml
from optatlas.pipeline import status
from optatlas.pipeline.config import load_config
from optatlas.pipeline.groups import submission_groups
from optatlas.pipeline.layout import ERROR_MARK, RECORD, RESULTS, WORK
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.runs import Job
from optatlas.pipeline.session import Session
from optatlas.pipeline.values import Places
from optatlas.pipeline.warm import serving

# Snakemake does not tell a Snakefile that it is only being inspected.
_INSPECTING = (
    *("--lint", "--dag", "--rulegraph", "--filegraph", "--d3dag", "--list", "-l", "--report"),
    *("--summary", "-S", "--detailed-summary", "-D", "--unlock", "--print-compilation"),
)


def is_inspection(arguments: list[str]) -> bool:
    """Whether these arguments make Snakemake describe the workflow rather than run it."""
    return any(argument.startswith(_INSPECTING) for argument in arguments)


class Dag:
    """Validates the config, plans the jobs, and takes the working folder.

    Every rule has the one wildcard ``job``, a job's folder under ``work/``.
    """

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self.root = Path(workflow.modifier.path_modifier.replace_prefix(WORK)).parent
        self._running = ExitStack()
        atexit.register(self._running.close)
        try:
            files = [Path(file) for file in workflow.config_settings.configfiles]
            for file in files:
                read_yaml(file)  # Snakemake lets a repeated key win silently
            places = Places([Path(), *(file.parent for file in reversed(files))])
            self.plan = Plan(load_config(config, places))
            self._groups = submission_groups(self.plan)
            self.session = Session(self.plan, self.root)
            if workflow.is_main_process:
                self.plan.hashes.save()
                self.session.forget_unpublished()
                if not workflow.output_settings.dryrun and not is_inspection(sys.argv[1:]):
                    self.session.open()
        except (InputError, OSError) as error:
            raise SystemExit(f"{ERROR_MARK}{error}") from error

    def job(self, wildcards: Any) -> Job:
        """The job that a rule is matched to."""
        if wildcards.job not in self.plan.jobs:
            # A queued cluster job loads the Snakefile again when it starts.
            raise SystemExit(
                f"{ERROR_MARK}{wildcards.job} is not in the plan: the code, the config or an input "
                "changed after it was planned; run again"
            )
        return self.plan.jobs[wildcards.job]

    def record(self, study: str, step: str) -> str:
        """The output pattern of one step."""
        runs = f"benchmarks/[a-z]+/{study}|cases/{study}/[^/]+|shared/{study}"
        return f"{WORK}/{{job,(?:{runs})/{step}/[^/]+/[0-9a-f]+}}/{RECORD}"

    def records(self) -> list[str]:
        """Every job's output. The default target lists them all, so that none can be skipped."""
        return [f"{WORK}/{path}/{RECORD}" for path in self.plan.jobs]

    def needed(self, wildcards: Any) -> list[str]:
        """An input function: the records of all the jobs that this one needs."""
        return [f"{WORK}/{job.path}/{RECORD}" for job in self.job(wildcards).needs]

    def made_by(self, *steps: str) -> Callable[[Any], list[str]]:
        """Likewise, checking that they come from these steps, so that the rules stay true."""

        def inputs(wildcards: Any) -> list[str]:
            if others := {job.ticket.step for job in self.job(wildcards).needs} - set(steps):
                raise LookupError(f"the plan feeds {sorted(others)} to {wildcards.job}")
            return self.needed(wildcards)

        return inputs

    def ticket(self, wildcards: Any) -> str:
        """The job's orders, as JSON."""
        return self.job(wildcards).ticket.to_json()

    def threads(self, wildcards: Any) -> int:
        """The job's threads."""
        job = self.job(wildcards)
        return job.cost.threads[job.tier]

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        """Its memory, doubled on each retry."""
        job = self.job(wildcards)
        return job.cost.mem_mb[job.tier] << (attempt - 1)

    def runtime(self, wildcards: Any, attempt: int) -> int:
        """Its minutes, which grow on each retry."""
        job = self.job(wildcards)
        return job.cost.minutes[job.tier] * attempt

    def gpu(self, wildcards: Any) -> int:
        """One GPU if the config says ``cuda`` and the step can use it."""
        return int(self.job(wildcards).ticket.device == "cuda")

    def group(self, wildcards: Any) -> str | None:
        """The cluster submission that the job shares with other short ones."""
        return self._groups[self.job(wildcards).path]

    def keep_light_rules_local(self, workflow: Any, rules: Any) -> None:
        """Have publishing, and the steps whose cost says so, stay on a cluster's submit host."""
        studies = self.plan.studies.values()
        light = [f"{s.name}_{step}" for s in studies for step, c in s.costs.items() if c.local]
        for name in [*light, "publish"]:
            getattr(rules, name).rule.group = None  # a rule that may be grouped is never local
            workflow.localrules(getattr(rules, name).rule.name)

    def start(self, workflow: Any) -> None:
        """Have the jobs of a run on this machine share their imports."""
        if workflow.local_exec:
            self._running.enter_context(serving())

    def finish(self) -> None:
        """Build the index, and say where it is and what failed."""
        self._running.close()
        self.session.close()
        print(f"Report: {(self.root / RESULTS / status.INDEX).resolve()}", file=sys.stderr)
        for failure in status.failures(self.root, self.plan.jobs):
            print(ERROR_MARK + failure.message, file=sys.stderr)
