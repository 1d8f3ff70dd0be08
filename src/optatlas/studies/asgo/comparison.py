"""What a benchmark and a case both say about optimisers."""

import json

import numpy as np

from optatlas.core.files import read_json
from optatlas.pipeline.step import Step
from optatlas.report.findings import Listing
from optatlas.studies.asgo.trials import trials_of
from optatlas.studies.shared.corpora.comparison import ranked


def ranking(step: Step) -> Listing:
    metrics, methods = step.metrics(), ranked(step)
    columns = {
        "validation_loss": "validation_loss",
        "test_loss": "test_loss",
        "test_bits_per_byte": "bits_per_byte",
        "step_time": "ms_per_step",
        "equal_time_steps": "steps_in_equal_time",
        "equal_time_loss": "test_loss_in_equal_time",
    }
    table = metrics.pivot_table("value", "method", "metric").reindex(
        index=methods, columns=list(columns)
    )
    by_time, rows = table["equal_time_loss"].rank(method="min"), []
    for place, method in enumerate(methods, 1):
        best = read_json(step.inputs("train", method=method)[0] / "best.json")
        figures = ["" if np.isnan(x) else float(f"{x:.5g}") for x in table.loc[method].to_numpy()]
        timed = "" if np.isnan(by_time[method]) else int(by_time[method])
        rows.append([method, place, timed, best["lr"], json.dumps(best["options"]), *figures])
    return Listing(
        "Ranking",
        ["method", "rank_by_steps", "rank_by_time", "lr", "options", *columns.values()],
        rows,
    )


def trial_listing(step: Step) -> Listing:
    rows = [
        [job.method, t.lr, json.dumps(t.options), t.loss if np.isfinite(t.loss) else "diverged"]
        for job in step.finished
        if (job / "runs/trials.json").exists()
        for t in trials_of(job.folder)
    ]
    return Listing("Trials", ["method", "lr", "options", "validation_loss"], rows)
