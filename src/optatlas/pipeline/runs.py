"""The jobs of one benchmark or case, and their identities."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from pydantic import BaseModel

from optatlas.core.errors import InputError
from optatlas.formats.functions import split_target
from optatlas.pipeline.config import Config
from optatlas.pipeline.fingerprints import Fingerprints, version_of
from optatlas.pipeline.hashes import HashCache, digest
from optatlas.pipeline.study import LIGHT, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.ticket import Ticket
from optatlas.pipeline.values import FunctionName

_TIERS = {"smoke": 0, "quick": 0, "standard": 1, "paper": 2}
_MAX_SLUG = 60


@dataclass(frozen=True, eq=False)
class Job:
    """A planned job."""

    path: str
    """Its folder under ``work/``. This ends with its key, so a stale result has another name."""
    ticket: Ticket
    needs: tuple["Job", ...]
    cost: Cost
    tier: int
    """Which of the cost's three figures applies."""


class Labels(TypedDict):
    """The labels that a chain of jobs shares, as in ``run.add("train", **labels)``."""

    problem: str
    method: str
    seeds: tuple[int, ...]


def slug(text: str) -> str:
    """A name that is safe in a path, a shell and a wildcard, and distinct for distinct text."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:_MAX_SLUG]
    return safe if safe == text else f"{safe}-{digest(text)[:8]}"


class Run:
    """One benchmark or case. A study's plan function adds its jobs.

    Attributes:
        methods: The names of the methods to run, users' own included.
        seed_blocks: The seeds, cut into what one job takes.
        folder: Where the result goes under ``results/``.
    """

    def __init__(
        self,
        study: Study,
        name: str,
        settings: Benchmark | Case,
        config: Config,
        hashes: HashCache,
        fingerprints: Fingerprints,
    ) -> None:
        self.study, self.name, self.settings = study, name, settings
        self._device, self._hashes, self._fingerprints = config.device, hashes, fingerprints
        self.jobs: dict[str, Job] = {}
        if isinstance(settings, Case):
            self.kind, self._tier = "case", 1
            self.folder = f"cases/{study.name}/{name}"
            self._work = f"cases/{study.name}/{slug(name)}"
            self.seed_blocks: list[tuple[int, ...]] = [(settings.seed,)]
            chosen = (*study.case_methods, *settings.extra_methods)
            chosen = (settings.method,) if settings.method else chosen
        else:
            self.kind, self._tier = "benchmark", _TIERS[config.size]
            self.folder = self._work = f"benchmarks/{name}/{study.name}"
            seeds = settings.seeds
            block = settings.seeds_per_job or (1 if self._tier else len(seeds))
            self.seed_blocks = [seeds[i : i + block] for i in range(0, len(seeds), block)]
            chosen = (*(settings.methods or study.methods), *settings.extra_methods)
        self._registry = dict(study.methods)
        self.methods = [self._register(method) for method in dict.fromkeys(chosen)]

    def add(
        self,
        step: str,
        *,
        problem: str = "",
        method: str = "",
        seeds: Iterable[int] = (),
        needs: Iterable[Job | None] = (),
        uses: Iterable[str] = (),
        **settings: Any,
    ) -> Job:
        """Add a job that runs ``scripts/<study>/<step>.py``.

        Args:
            step: The script's name.
            problem: The problem's label, for tables.
            method: A method's name. Its code becomes part of the job's identity.
            seeds: The job's block of seeds.
            needs: The jobs whose files it reads; None is skipped.
            uses: Optional libraries that these settings make it load. Their versions count too.
            settings: Its slice of the settings. Pass only what it uses: a change re-runs it.
        """
        seeds = list(seeds)
        block = "seed" + "-".join(map(str, seeds)) if seeds else ""
        name = ".".join(slug(label) for label in (problem, method, block) if label) or "all"
        folder = f"{self._work}/{step}/{name}"
        return self._job(
            folder, step, needs, settings, problem=problem, method=method, seeds=seeds, uses=uses
        )

    def shared(self, step: str, *, needs: Iterable[Job] = (), **settings: Any) -> Job:
        """Add a job that is built once for all benchmarks and cases with these settings."""
        needs = list(needs)
        variant = [self._identity(settings, {}, set()), [Path(n.path).parent.name for n in needs]]
        folder = f"shared/{self.study.name}/{step}/{digest(variant)[:10]}"
        return self._job(folder, step, needs, settings)

    def gather(self, step: str, **settings: Any) -> Job:
        """Add a job that needs every job so far, and is told the methods' labels."""
        labels = [[name, method.label] for name, method in self._registry.items()]
        return self.add(step, needs=list(self.jobs.values()), labels=labels, **settings)

    def publish(self) -> Job:
        """Add the last job, which moves the complete result into ``results/``."""
        about = {key: getattr(self.study, key) for key in ("title", "purpose", "paper")}
        about |= {"study": self.study.name, "kind": self.kind, "name": self.name}
        return self.gather("publish", about=about, folder=self.folder, settings=self.settings)

    def _register(self, method: str) -> str:
        """The name of a method in tables. A user's function goes by its own, where that is free."""
        file, function = split_target(method)
        if file is None:
            return method
        for name in (
            function,
            f"{file.stem}.{function}",
            f"{file.parent.name}.{file.stem}.{function}",
        ):
            if name not in self._registry:
                self._registry[name] = Method(method, name)
                return name
        raise InputError(f"{method}: another method has the same name; rename the function")

    def _job(
        self,
        folder: str,
        step: str,
        needs: Iterable[Job | None],
        settings: Mapping[str, Any],
        *,
        problem: str = "",
        method: str = "",
        seeds: Iterable[int] = (),
        uses: Iterable[str] = (),
    ) -> Job:
        common = step == "publish"
        cost = LIGHT if common else self.study.costs[step]
        script = "scripts.publish" if common else f"scripts.{self.study.name}.{step}"
        target = self._registry[method].target if method in self._registry else ""
        inputs = tuple(dict.fromkeys(job for job in needs if job is not None))
        files: dict[str, str] = {}
        sources = {script}
        device, seeds = self._device if cost.gpu else "cpu", list(seeds)
        optional = {name: release for name in uses if (release := version_of(name))}
        identity = [
            [step, problem, method, seeds, device],
            self._fingerprints.of(script).hash,
            self._identity(FunctionName(target), files, sources) if target else None,
            self._identity(settings, files, sources),
            [job.ticket.key for job in inputs],
            optional,
        ]
        code = {source: self._fingerprints.of(source) for source in sorted(sources)}
        labels = [step, problem if problem != self.name else "", method]
        if self.kind == "benchmark" and len(self.seed_blocks) > 1 and seeds:
            labels.append("seed " + ",".join(map(str, seeds)))
        ticket = Ticket(
            key=digest(identity),
            title=f"{self.study.name} ({self.name}): {' '.join(filter(None, labels))}",
            step=step,
            script=script,
            problem=problem,
            method=method,
            target=str(target),
            seeds=seeds,
            settings=plain(settings),
            device=device,
            code={source: found.hash for source, found in code.items()},
            files=files,
            libraries={k: v for found in code.values() for k, v in sorted(found.libraries.items())}
            | optional,
        )
        job = Job(f"{folder}/{ticket.key}", ticket, inputs, cost, self._tier)
        if (known := self.jobs.setdefault(folder, job)).path != job.path:
            raise InputError(
                f"{ticket.title}: two jobs have these labels; give problems distinct names"
            )
        return known

    def _identity(self, value: Any, files: dict[str, str], sources: set[str]) -> Any:
        """Settings with files and functions replaced by their content, so that moving them
        re-runs nothing. What is found is added to ``files`` and ``sources``."""
        if isinstance(value, FunctionName):
            source, _, function = value.rpartition(":")
            sources.add(source)
            return [function, self._fingerprints.of(source).hash]
        if isinstance(value, Path):
            files[str(value)] = self._hashes.content(value)
            return [value.name, files[str(value)]]  # readers go by the suffix
        if isinstance(value, BaseModel):
            value = vars(value)
        if isinstance(value, Mapping):
            return {str(key): self._identity(item, files, sources) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._identity(item, files, sources) for item in value]
        return value


def plain(value: Any) -> Any:
    """Settings as JSON values."""
    if isinstance(value, BaseModel):
        value = vars(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path | FunctionName) else value
