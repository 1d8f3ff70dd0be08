"""Hand over the model with the least validation loss, its events, and how each policy did."""

import shutil
from dataclasses import fields

import numpy as np

from optatlas.core.files import read_json
from optatlas.core.intervals import mean_interval
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, compare
from optatlas.training.mecefo.ledger import Entry
from scripts.asgo.comparison import corpus_note, ranked

COLUMNS = ["validation_loss", "test_loss", "tokens", "failures", "steps_redone", "recovery"]
COLUMNS += ["wall_throughput"]
SHOWN_EVENTS = 200


def main(step: Step) -> None:
    method, *others = order = ranked(step)
    job = step.input("train", method=method)
    shutil.copytree(job / "model", step.public, dirs_exist_ok=True)
    (run,) = read_json(job / "runs.json")["runs"].values()
    names = [field.name for field in fields(Entry)]
    events = [[event[name] for name in names] for event in run["events"]]
    write_table(step.public / "events.csv", names, events)
    table = step.metrics().pivot_table("value", "method", "metric").reindex(order, columns=COLUMNS)
    policies = Listing("Policies", ["method", *COLUMNS], table.reset_index().to_numpy().tolist())
    write_table(step.public / "policies.csv", policies.columns, policies.rows)

    own = np.load(job / "test.npy")
    other = np.load(step.input("train", method=others[0]) / "test.npy") if others else own * np.nan
    failures = int(table["failures"][method])
    sentence = f"{step.labels[method]} ends at {own.mean():.3f} nats a token on test text, after "
    sentence += "one failure" if failures == 1 else f"{failures} failures"
    if others:
        sentence += f"; the next best ({step.labels[others[0]]}) at {other.mean():.3f}"
    late = f"{run['unreached']} of the trace's events come after the end of training."
    shown = [["" if cell is None else cell for cell in row] for row in events[:SHOWN_EVENTS]]
    Findings(
        Headline("Test loss", mean_interval(own), "nats a token"),
        method,
        others[0] if others else None,
        compare(mean_interval(other - own), 0),
        sentence + ".",
        warnings=[late] if run["unreached"] else [],
        notes=[
            "The policy was chosen on validation text. Intervals are over test windows, for one "
            "seed. Wall throughput misleads where ranks share cores, since a death frees one.",
            corpus_note(step),
        ],
        tables=[Listing("Events", names, shown)] if shown else [],
    ).save(step.public)
