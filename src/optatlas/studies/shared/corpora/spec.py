"""The methods, jobs and costs of the studies that train on a corpus."""

from optatlas.pipeline.study import Apply, Cost
from optatlas.training.settings import Scoring

CORPUS_SUFFIXES = (".txt", ".md", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".bin", ".u16")
SCORE = Apply("optatlas.training.model_files:score_text", Scoring)
TOKENISING = Cost(minutes=(5, 60, 600))
TRAINING = Cost(mem_mb=(1500, 4000, 16000), minutes=(5, 60, 2880), gpu=True)
