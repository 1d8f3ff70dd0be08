"""Hand over the model with the least validation loss, the ranking and every trial."""

import shutil

import numpy as np

from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.matchup import Matchup
from optatlas.studies.asgo.comparison import ranking, trial_listing
from optatlas.studies.shared.corpora.comparison import corpus_note, loss_findings, ranked


def window_losses(step: Step, method: str) -> np.ndarray:
    job = step.input("train", method=method)
    return np.load(job / f"runs/test-{job.seeds[0]}.npy")


def main(step: Step) -> None:
    method, _ = pair = Matchup.pick(ranked(step))
    shutil.copytree(
        step.input("train", method=method) / "runs/model", step.public, dirs_exist_ok=True
    )
    tables = {"ranking.csv": ranking(step), "trials.csv": trial_listing(step)}
    for name, table in tables.items():
        write_table(step.public / name, table.columns, table.rows)

    trained = step.input("train", method=method).spec.settings["training"]
    seen = np.prod([trained[key] for key in ("steps", "batch", "context", "accumulation")])
    passes = seen / step.metrics().set_index("metric")["value"]["train_tokens"]
    repeats = f"Training read the text {passes:.0f} times over, so it may overfit; bring more text."
    loss_findings(
        step,
        pair,
        {name: window_losses(step, name) for name in pair.names},
        warnings=[repeats] if passes > 4 else [],
        notes=[
            "Settings and method were chosen on validation text. Intervals are over test windows, "
            "for one seed; another seed can move a small model's loss by 0.05.",
            corpus_note(step),
        ],
        tables=list(tables.values()),
    ).save(step.public)
