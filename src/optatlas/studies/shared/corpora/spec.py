"""The jobs and costs of the studies that train on a corpus."""

from typing import Any

from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import Apply, Cost
from optatlas.studies.shared.corpora.keys import CorpusBenchmark, CorpusCase
from optatlas.training.settings import Scoring, Text

CORPUS_SUFFIXES = (".txt", ".md", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".bin", ".u16")
SCORE = Apply("optatlas.training.model_files:score_text", Scoring, ".json")
TOKENISING = Cost(minutes=(5, 60, 600))
TRAINING = Cost(mem_mb=(1500, 4000, 16000), minutes=(5, 60, 2880), gpu=True)


def plan_corpus(run: Run, keys: CorpusCase | CorpusBenchmark) -> str:
    """Add the job that tokenises the text, and return its problem's name."""
    files: dict[str, Any]
    if isinstance(keys, CorpusCase):
        problem, text, context = run.name, keys.part(Text), keys.context
        files = {"file": keys.input, "validation": keys.validation, "test": keys.test}
    else:
        files = {"file": (file := next(iter(keys.files), None))}
        problem, text, context = file.name if file else "python", keys.text, keys.training.context
    uses = ["transformers"] if text.tokenizer else []
    run.add("corpus", problem=problem, uses=uses, text=text, context=context, **files)
    return problem
