"""The jobs and costs of the studies that train on a corpus."""

from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import Apply, Cost
from optatlas.studies.shared.corpora.keys import (
    AnyModelCase,
    CorpusBenchmark,
    CorpusCase,
    ModelCase,
)
from optatlas.studies.shared.keys import refuse_foreign_keys
from optatlas.training.settings import ModelSize, Scoring, Text, Training, Tuning

CORPUS_SUFFIXES = (".txt", ".md", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".bin", ".u16")
SCORE = Apply("optatlas.training.model_files:score_text", Scoring, ".json")
TOKENISING = Cost(minutes=(5, 60, 600))
TRAINING = Cost(mem_mb=(1500, 4000, 16000), minutes=(5, 60, 2880), gpu=True)
CORPUS, WORKLOAD = "a corpus", "a workload"
_OF_A_CORPUS = ("model", "fresh", "batch", "context", "evaluation_windows", "validation", "test")
MODEL_KEYS = dict.fromkeys((*_OF_A_CORPUS, *Text.model_fields), (CORPUS,))
MODEL_KEYS |= {"evaluation_batches": (WORKLOAD,)}
TEXT_KEYS = (*Text.model_fields, "text", "validation", "test", "evaluation_batches")
TEXT_KEYS += ("context", "training.context", "evaluation_windows", "training.evaluation_windows")
FINE_TUNING_RATE = 1e-4


def plan_corpus(run: Run, keys: CorpusCase | CorpusBenchmark, **more: Any) -> str:
    """Add the job that tokenises the text, and return its problem's name."""
    files: dict[str, Any]
    if isinstance(keys, CorpusCase):
        problem, text, context = run.name, keys.part(Text), keys.context
        files = {"file": keys.input, "validation": keys.validation, "test": keys.test}
    else:
        files = {"file": (file := next(iter(keys.files), None))}
        problem, text, context = file.name if file else "python", keys.text, keys.training.context
    uses = ["transformers"] if text.tokenizer else []
    run.add("corpus", problem=problem, uses=uses, text=text, context=context, **files, **more)
    return problem


def plan_model(run: Run, case: AnyModelCase) -> dict[str, Any]:
    """Add the job that tokenises a corpus, and return what a job's ``Workloads`` reads."""
    is_corpus, model = isinstance(case.input, Path), case.model
    refuse_foreign_keys(case, CORPUS if is_corpus else WORKLOAD, MODEL_KEYS)
    size = model if isinstance(model, ModelSize) else ModelSize()
    training = case.model_copy(update={"model": size}).part(Training)
    keys: dict[str, Any] = {"problem": run.name, "training": training}
    keys["tensorboard"] = case.tensorboard
    if not is_corpus:
        return keys | {"function": case.input, "evaluation_batches": case.evaluation_batches}
    if isinstance(model, ModelSize):
        plan_corpus(run, case)
        return keys
    tokenizer = case.tokenizer or str(model)
    if not case.tokenizer and isinstance(model, Path) and _lacks_tokenizer(model):
        if not case.fresh:
            raise InputError(f"model: {model} has no tokenizer; save one in it, or set fresh")
        tokenizer = ""
    plan_corpus(run, case.model_copy(update={"tokenizer": tokenizer or None}), pretrained=model)
    return keys | {"pretrained": model, "fresh": case.fresh, "uses": ["transformers"]}


def _lacks_tokenizer(folder: Path) -> bool:
    files = (file for name in ("tokenizer*", "vocab*", "*.model") for file in folder.glob(name))
    return folder.exists() and not any(files)


def case_tuning(case: ModelCase, given: Tuning, usual: Tuning) -> Tuning:
    """The usual search, from a lower rate for a fine-tune, with the keys that the user set."""
    start = {"rate": FINE_TUNING_RATE} if case.fine_tunes else {}
    return usual.replace(**start | given.model_dump(exclude_unset=True))
