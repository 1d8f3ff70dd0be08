"""The asgo study: its settings, methods and jobs. Other studies of corpora share its first job."""

from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt

from optatlas.core.errors import InputError, suggest
from optatlas.core.settings import Settings
from optatlas.pipeline.runs import Job, Run
from optatlas.pipeline.study import LIGHT, Apply, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import UserFile
from optatlas.training.settings import Scoring, Text, Training, Tuning

METHODS = {
    "asgo": Method("optatlas.training.optim.methods:asgo", "ASGO"),
    "adamw": Method("optatlas.training.optim.methods:adamw", "AdamW"),
    "muon": Method("optatlas.training.optim.rivals:Muon", "Muon"),
    "dasgo": Method("optatlas.training.optim.asgo:DASGO", "DASGO"),
    "shampoo": Method("optatlas.training.optim.rivals:Shampoo", "Shampoo"),
    "soap": Method("optatlas.training.optim.rivals:SOAP", "SOAP"),
    "asgo_released": Method("optatlas.training.optim.asgo:ASGO", "ASGO, as released"),
}
VARIANTS: dict[str, list[dict[str, Any]]] = {
    "asgo": [{"betas": [0.9, 0.7]}, {"betas": [0.85, 0.8]}],
    "adamw": [{"betas": [0.9, 0.99]}, {"betas": [0.8, 0.95]}],
    "muon": [{"momentum": 0.9}, {"momentum": 0.98}],
    "dasgo": [{"betas": [0.9, 0.99]}, {"betas": [0.8, 0.95]}],
    "shampoo": [{"betas": [0.9, 0.8]}, {"betas": [0.8, 0.95]}],
    "soap": [{"betas": [0.95, 0.99]}, {"betas": [0.9, 0.95]}],
    "asgo_released": [{"betas": [0.9, 0.95]}, {"betas": [0.8, 0.8]}],
}
CORPUS_SUFFIXES = (".txt", ".md", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".bin", ".u16")
SCORE = Apply("optatlas.training.model_files:score_text", Scoring)
TOKENISING = Cost(minutes=(5, 60, 600))
TRAINING = Cost(mem_mb=(1500, 4000, 16000), minutes=(5, 60, 2880), gpu=True)


class CorpusCase(Text, Training, Case):
    """A case that trains on the user's text."""

    validation: UserFile | None = None
    """Text to validate on; null holds out a twentieth of the input."""
    test: UserFile | None = None
    """Text for the reported loss; null holds out another twentieth."""

    def part(self, kind: type[Settings]) -> Any:
        """Those of its keys that make up ``kind``."""
        return kind(**{key: getattr(self, key) for key in kind.model_fields})

    def plan_corpus(self, run: Run) -> Job:
        """Add the job that tokenises the input."""
        files = {"file": self.input, "validation": self.validation, "test": self.test}
        return _corpus(run, run.name, self.part(Text), self.context, **files)


class CorpusBenchmark(Benchmark):
    """A benchmark that trains on text."""

    files: tuple[UserFile, ...] = Field(default=(), max_length=1)
    """A file or folder to use in place of the built-in corpus, Python's own help and library."""
    text: Text = Text()
    training: Training = Training()

    def plan_corpus(self, run: Run) -> Job:
        """Add the job that tokenises the corpus."""
        file = self.files[0] if self.files else None
        return _corpus(
            run, file.name if file else "python", self.text, self.training.context, file=file
        )


def _corpus(run: Run, problem: str, text: Text, context: int, **files: Any) -> Job:
    return run.add("corpus", problem=problem, text=text, context=context, **files)


class Comparison(Settings):
    """How optimisers are compared."""

    tuning: Tuning = Tuning()
    variants: dict[str, list[dict[str, Any]]] = {}  # noqa: RUF012
    """By method: the keyword arguments of its last trials, in place of the built-in two."""
    turns: NonNegativeInt = 10
    """Turns of ten steps in which each optimiser is timed; 0 ranks by steps alone."""
    equal_time: bool | tuple[str, ...] = True
    """Whether to train each again, for as many steps as fit in the fastest one's time; or which."""


class AsgoBenchmark(Comparison, CorpusBenchmark):
    """Tuned optimisers on a language model, and the convex theory."""

    convex_steps: PositiveInt = 300
    """Steps on the convex problems."""
    convex_draws: PositiveInt = 3
    """Random instances of each."""


class AsgoCase(Comparison, CorpusCase):
    """The best optimiser for the user's text, and the model that it trained."""

    tuning: Tuning = Tuning(trials=5)


def _plan_training(run: Run, corpus: Job, settings: Comparison, training: Training) -> None:
    for method in set(settings.variants) - {*METHODS, *run.methods}:
        raise InputError(f"variants: there is no method '{method}'; {suggest(method, METHODS)}")
    problem, trained = corpus.ticket.problem, []
    for method in run.methods:
        common: dict[str, Any] = {"problem": problem, "method": method, "training": training}
        search: dict[str, Any] = {
            "tuning": settings.tuning,
            "variants": (VARIANTS | settings.variants).get(method, []),
        }
        tuned = None
        if len(run.seed_blocks) > 1:  # otherwise the one job tunes for itself
            tuned, search = run.add("tune", **common, needs=[corpus], **search), {}
        for seeds in run.seed_blocks:
            extra = {"keep": run.kind == "case", **search}
            trained.append(run.add("train", **common, seeds=seeds, needs=[corpus, tuned], **extra))
    if len(run.methods) > 1 and settings.turns:
        again = run.methods if settings.equal_time is True else list(settings.equal_time or ())
        for method in set(again) - {*METHODS, *run.methods}:
            hint = suggest(method, METHODS)
            raise InputError(f"equal_time: there is no method '{method}'; {hint}")
        timing: dict[str, Any] = {"turns": settings.turns, "equal_time": again}
        run.add("race", problem=problem, needs=[corpus, *trained], training=training, **timing)


def plan_benchmark(run: Run, settings: AsgoBenchmark) -> None:
    """Tune each optimiser, train it on fresh seeds, then time them all together."""
    _plan_training(run, settings.plan_corpus(run), settings, settings.training)
    run.add("convex", seeds=range(settings.convex_draws), steps=settings.convex_steps)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: AsgoCase) -> None:
    """Tune each optimiser, and deliver the best trial."""
    tuning = AsgoCase.model_fields["tuning"].default.replace(
        **case.tuning.model_dump(exclude_unset=True)
    )
    _plan_training(run, case.plan_corpus(run), case.replace(tuning=tuning), case.part(Training))
    run.gather("deliver")
    run.gather("plot")


STUDY = Study(
    name="asgo",
    title="Optimisers for language models (ASGO)",
    purpose="Tunes ASGO, AdamW and Muon alike on your text, and ranks them by steps and by time.",
    paper="An, Liu, Pan, Ren, Ma, Goldfarb and Zhang, ASGO: Adaptive Structured Gradient "
    "Optimization, NeurIPS 2025, arXiv 2503.20762.",
    brings="a corpus (text, JSON lines or a folder)",
    gets="model.safetensors, model.json, ranking.csv",
    suffixes=CORPUS_SUFFIXES,
    methods=METHODS,
    case_methods=("asgo", "muon", "adamw"),
    benchmark=AsgoBenchmark,
    case=AsgoCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "corpus": TOKENISING,
        "tune": TRAINING,
        "train": TRAINING,
        "race": TRAINING,
        "convex": Cost(),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
    apply=SCORE,
)
