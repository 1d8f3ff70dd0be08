"""Hand over the model with the least validation loss, its events, and how each policy did."""

import shutil
from dataclasses import fields

import numpy as np

from optatlas.core.files import read_json
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Listing
from optatlas.report.matchup import Matchup
from optatlas.studies.shared.corpora.comparison import corpus_note, loss_findings, ranked
from optatlas.training.mecefo.ledger import Entry

COLUMNS = ["validation_loss", "test_loss", "tokens", "failures", "steps_redone", "recovery"]
COLUMNS += ["wall_throughput"]
SHOWN_EVENTS = 200


def main(step: Step) -> None:
    method, _ = pair = Matchup.pick(order := ranked(step))
    job = step.input("train", method=method)
    shutil.copytree(job / "model", step.public, dirs_exist_ok=True)
    (run,) = read_json(job / "runs.json")["runs"].values()
    names = [field.name for field in fields(Entry)]
    events = [[event[name] for name in names] for event in run["events"]]
    write_table(step.public / "events.csv", names, events)
    table = step.metrics().pivot_table("value", "method", "metric").reindex(order, columns=COLUMNS)
    policies = Listing("Policies", ["method", *COLUMNS], table.reset_index().to_numpy().tolist())
    write_table(step.public / "policies.csv", policies.columns, policies.rows)

    failures = int(table["failures"][method])
    late = f"{run['unreached']} of the trace's events come after the end of training."
    shown = [["" if cell is None else cell for cell in row] for row in events[:SHOWN_EVENTS]]
    loss_findings(
        step,
        pair,
        {name: np.load(step.input("train", method=name) / "test.npy") for name in pair.names},
        ", after one failure" if failures == 1 else f", after {failures} failures",
        warnings=[late] if run["unreached"] else [],
        notes=[
            "The policy was chosen on validation text. Intervals are over test windows, for one "
            "seed. Wall throughput misleads where ranks share cores, since a death frees one.",
            corpus_note(step),
        ],
        tables=[Listing("Events", names, shown)] if shown else [],
    ).save(step.public)
