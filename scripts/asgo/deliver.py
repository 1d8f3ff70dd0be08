"""Hand over the model with the least validation loss, the ranking and every trial."""

import shutil

import numpy as np

from optatlas.core.intervals import mean_interval
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, compare
from scripts.asgo.comparison import corpus_note, ranked, ranking, trial_listing


def window_losses(step: Step, method: str) -> np.ndarray:
    job = step.input("train", method=method)
    return np.load(job / f"test-{job.seeds[0]}.npy")


def main(step: Step) -> None:
    method, *others = ranked(step)
    shutil.copytree(step.input("train", method=method) / "model", step.public, dirs_exist_ok=True)
    tables = {"ranking.csv": ranking(step), "trials.csv": trial_listing(step)}
    for name, table in tables.items():
        write_table(step.public / name, table.columns, table.rows)

    own = window_losses(step, method)
    other = window_losses(step, others[0]) if others else own * np.nan
    sentence = f"{step.labels[method]} ends at {own.mean():.3f} nats a token on test text"
    if others:
        sentence += f"; the next best ({step.labels[others[0]]}) at {other.mean():.3f}"
    trained = step.input("train", method=method).ticket.settings["training"]
    seen = np.prod([trained[key] for key in ("steps", "batch", "context", "accumulation")])
    passes = seen / step.metrics().set_index("metric")["value"]["train_tokens"]
    repeats = f"Training read the text {passes:.0f} times over, so it may overfit; bring more text."
    Findings(
        Headline("Test loss", mean_interval(own), "nats a token"),
        method,
        others[0] if others else None,
        compare(mean_interval(other - own), 0),
        sentence + ".",
        warnings=[repeats] if passes > 4 else [],
        notes=[
            "Settings and method were chosen on validation text. Intervals are over test windows, "
            "for one seed; another seed can move a small model's loss by 0.05.",
            corpus_note(step),
        ],
        tables=list(tables.values()),
    ).save(step.public)
