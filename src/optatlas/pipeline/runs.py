"""The jobs of one benchmark or case: the rows that the rules are matched to."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, TypedDict

from optatlas.core.errors import InputError
from optatlas.formats.functions import split_target
from optatlas.pipeline.fingerprints import version_of
from optatlas.pipeline.hashes import digest
from optatlas.pipeline.identity import Identity, plain
from optatlas.pipeline.jobspec import JobSpec
from optatlas.pipeline.layout import job_folder, result_folder, slug
from optatlas.pipeline.study import LIGHT, Benchmark, Case, Cost, Method, RepeatedCase, Study
from optatlas.pipeline.values import FunctionName

COMPARE = "compare_results"
_SCALES = {"smoke": 0, "quick": 0, "standard": 1, "paper": 2}


@dataclass(frozen=True, eq=False)
class Job:
    """A planned job."""

    path: str
    """Its folder under ``work/``."""
    spec: JobSpec
    links: tuple["Job", ...]
    """Jobs that feed it, where their labels do not follow from its own."""
    cost: Cost
    scale: int
    """Which of the cost's three figures applies."""
    wildcards: dict[str, str]
    ticket = property(attrgetter("spec"), doc="Its earlier name.")
    tier = property(attrgetter("scale"), doc="Its earlier name.")

    @property
    def place(self) -> str:
        """Its path within its run, which every point of a sweep has alike."""
        return self.path if self.wildcards["run"] == "shared" else self.path.split("/", 2)[2]


class Labels(TypedDict):
    """The labels that a chain of jobs shares, as in ``run.add("train", **labels)``."""

    problem: str
    method: str
    seeds: tuple[int, ...]


class Run:
    """One benchmark or case. A study's plan function adds its jobs.

    Attributes:
        methods: The names of the methods to run, users' own included.
        seed_blocks: The seeds, cut into what one job takes.
        folder: Where the result goes under ``results/``.
        wildcard: Its name under ``work/``: a size, or ``case-`` and the case's name, and
            then what tells a named benchmark or a point of a sweep from the plain run.
        upstream: Files that other rules make, which a plan must not read.
        chooses_device: Whether the user left the device to ``auto``.
    """

    def __init__(
        self,
        study: Study,
        name: str,
        settings: Benchmark | Case,
        device: str,
        identity: Callable[[], Identity],
        upstream: Collection[Path] = (),
        variant: str = "",
    ) -> None:
        self.study, self.name, self.settings, self.upstream = study, name, settings, upstream
        self.device, self._identity, self._variant = device, identity, variant
        self.jobs: dict[str, Job] = {}
        self.chooses_device = False
        self.folder = result_folder(study.name, name, variant, case=isinstance(settings, Case))
        if isinstance(settings, Case):
            self.kind, self._scale = "case", 1
            self.wildcard = f"case-{slug(name + variant)}"
            seeds, named = tuple[int, ...](), tuple[str, ...]()
            if isinstance(settings, RepeatedCase):
                seeds, named = settings.seeds, settings.methods
            self.seed_blocks: list[tuple[int, ...]] = [seeds or (settings.seed,)]
            chosen = (*(named or study.case_methods), *settings.extra_methods)
            chosen = (settings.method,) if settings.method else chosen
        else:
            self.kind, self._scale = "benchmark", _SCALES[name]
            self.wildcard = name + (f"-{slug(variant)}" if variant else "")
            seeds = settings.seeds
            block = settings.seeds_per_job or (1 if self._scale else len(seeds))
            self.seed_blocks = [seeds[i : i + block] for i in range(0, len(seeds), block)]
            chosen = (*(settings.methods or study.methods), *settings.extra_methods)
        self._registry = dict(study.methods)
        self.methods = [self._register(method) for method in dict.fromkeys(chosen)]

    def add(
        self,
        step: str,
        *,
        problem: str | None = None,
        method: str | None = None,
        seeds: Iterable[int] | None = None,
        links: Iterable[Job | None] = (),
        uses: Iterable[str] = (),
        **settings: Any,
    ) -> Job:
        """Add a job of the rule ``<study>_<step>``. It must have the labels of that rule's paths.

        Args:
            step: The name of the rule's script.
            problem: The problem's label, for tables.
            method: A method's name. Its code becomes part of the job's key.
            seeds: The job's block of seeds.
            links: Jobs for the rule's ``jobs.linked``; None is skipped.
            uses: Optional libraries that these settings make it load. Their versions count too.
            settings: Its slice of the settings. Pass only what it uses: a change re-runs it.
        """
        numbers = [] if seeds is None else list(seeds)
        block = None if seeds is None else "-".join(map(str, numbers))
        labels = {"run": self.wildcard}
        for name, label in {"problem": problem, "method": method, "seeds": block}.items():
            if label is not None:
                labels[name] = slug(label) or "-"
        return self._job(step, labels, links, settings, problem or "", method or "", numbers, uses)

    def shared(self, step: str, *, links: Iterable[Job] = (), **settings: Any) -> Job:
        """Add a job that is built once for all runs with these settings, whose hash takes the
        place of the problem in its path."""
        links, device = list(links), self.device if self.study.costs[step].gpu else "cpu"
        variant = digest([self._identity().of(settings), [job.path for job in links], device])
        return self._job(step, {"run": "shared", "problem": variant[:10]}, links, settings, "", "")

    def gather(self, step: str, *, problem: str | None = None, **settings: Any) -> Job:
        """Add a job that sums up those so far, or those of one problem. It is told the methods'
        labels, and runs again when a job joins or leaves them."""
        labels = [[name, method.label] for name, method in self._registry.items()]
        paths = [job.place for job in self.jobs.values() if problem in (None, job.spec.problem)]
        return self.add(step, problem=problem, labels=labels, gathered=digest(paths), **settings)

    def publish(self) -> Job:
        """Add the last job, which moves the complete result into ``results/``."""
        about = {key: getattr(self.study, key) for key in ("title", "purpose", "paper")}
        about |= {"study": self.study.name, "kind": self.kind, "name": self.name}
        about["variant"] = self._variant
        keys = digest([job.spec.key for job in self.jobs.values()])
        return self.gather(
            "publish", about=about, folder=self.folder, settings=self.settings, keys=keys
        )

    def compare(self, folder: str, results: list[Job], points: list[Mapping[str, str]]) -> Job:
        """The job that sets published ``results`` side by side. This run is the first of them."""
        kind, _, name = folder.split("/")
        about = {"kind": kind.removesuffix("s"), "name": name}
        settings = {
            "about": about,
            "folder": folder,
            "members": [job.spec.settings["folder"] for job in results],
            "points": [list(point.items()) for point in points],
            "keys": [job.spec.key for job in results],
        }
        wildcards = {"run": f"{about['kind']}-{slug(name)}"}
        job = self.jobs.pop(self._job(COMPARE, wildcards, results, settings, "", "").path)
        return replace(job, spec=replace(job.spec, title=f"{self.study.name} ({name}): compare"))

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
        step: str,
        wildcards: dict[str, str],
        links: Iterable[Job | None],
        settings: Mapping[str, Any],
        problem: str,
        method: str,
        seeds: Iterable[int] = (),
        uses: Iterable[str] = (),
    ) -> Job:
        common = step in ("publish", COMPARE)
        cost = LIGHT if common else self.study.costs[step]
        script = f"scripts.{step}" if common else f"scripts.{self.study.name}.{step}"
        target = self._registry[method].target if method in self._registry else ""
        linked, seeds, identity = tuple(filter(None, links)), list(seeds), self._identity()
        device = self.device if cost.gpu else "cpu"
        libraries = {name: release for name in uses if (release := version_of(name))}
        functions = [FunctionName(name) for name in (f"{script}:main", target) if name]
        labels = [step, problem, method, seeds, [job.place for job in linked]]
        portable = digest([labels, identity.of([functions, settings]), libraries])
        words = [step, problem if problem != self.name else "", method]
        if self.kind == "benchmark" and len(self.seed_blocks) > 1 and seeds:
            words.append("seed " + ",".join(map(str, seeds)))
        for code in identity.code.values():
            libraries |= code.libraries
        spec = JobSpec(
            key=digest([portable, device]),
            title=f"{self.study.name} ({self.name}{self._variant}): "
            + " ".join(filter(None, words)),
            step=step,
            script=script,
            problem=problem,
            method=method,
            target=str(target),
            seeds=seeds,
            settings=plain(settings),
            device=device,
            code={source: code.hash for source, code in identity.code.items()},
            files=identity.files,
            libraries=libraries,
            upstream=identity.upstream,
            checkpoint_key=portable,
            preload=sorted({name for code in identity.code.values() for name in code.preload}),
        )
        path = job_folder(self.study.name, step, **wildcards)
        job = self.jobs.setdefault(path, Job(path, spec, linked, cost, self._scale, wildcards))
        if job.spec.key != spec.key:
            raise InputError(
                f"{spec.title}: two jobs have these labels; give problems distinct names"
            )
        return job
