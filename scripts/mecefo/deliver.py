"""Hand over the model with the least validation loss, its events, and how each policy did."""

import shutil
from dataclasses import fields
from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.core.intervals import mean_interval
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.studies.shared.corpora.comparison import corpus_note, loss_findings, ranked
from optatlas.training.mecefo.ledger import Entry

COLUMNS = ["validation_loss", "test_loss", "tokens", "failures", "steps_redone", "recovery"]
COLUMNS += ["wall_throughput"]
SHOWN_EVENTS = 200
CAVEAT = (
    ", for one seed. Wall throughput misleads where ranks share cores, since a death frees one."
)


def main(step: Step) -> None:
    method, _ = pair = Matchup.pick(order := ranked(step))
    job = step.input("train", method=method)
    shutil.copytree(job / "model", step.public, dirs_exist_ok=True)
    (run,) = read_json(job / "runs.json")["runs"].values()
    names = [field.name for field in fields(Entry)]
    events = [[event[name] for name in names] for event in run["events"]]
    write_table(step.public / "events.csv", names, events)
    on_text = bool(step.inputs("corpus"))
    columns = [name if on_text or name != "tokens" else "batches" for name in COLUMNS]
    table = step.metrics().pivot_table("value", "method", "metric").reindex(order, columns=columns)
    policies = Listing("Policies", ["method", *columns], table.reset_index().to_numpy().tolist())
    write_table(step.public / "policies.csv", policies.columns, policies.rows)

    failures = int(table["failures"][method])
    late = f"{run['unreached']} of the trace's events come after the end of training."
    shown = [["" if cell is None else cell for cell in row] for row in events[:SHOWN_EVENTS]]
    losses = {name: np.load(step.input("train", method=name) / "test.npy") for name in pair.names}
    after = ", after one failure" if failures == 1 else f", after {failures} failures"
    rest: dict[str, Any] = {"warnings": [late] if run["unreached"] else []}
    rest["tables"] = [Listing("Events", names, shown)] if shown else []
    if on_text:
        note = "The policy was chosen on validation text. Intervals are over test windows"
        notes = [note + CAVEAT, corpus_note(step)]
        findings = loss_findings(step, pair, losses, after, notes=notes, **rest)
    else:
        split = "test" if table["test_loss"].notna().any() else "validation"
        note = f"The policy was chosen on validation batches. Intervals are over {split} batches"
        loss = mean_interval(losses[method])
        sentence = (
            f"{step.labels[method]} ends at a {split} loss of {losses[method].mean():.4g}{after}."
        )
        headline = Headline(f"{split.capitalize()} loss", loss, "")
        outcome, rest["score"] = pair.by_difference(losses), Score(f"{split}_loss", headline.label)
        findings = pair.findings(headline, outcome, sentence, notes=[note + CAVEAT], **rest)
    findings.save(step.public)
