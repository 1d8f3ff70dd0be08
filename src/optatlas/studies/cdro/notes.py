"""The notes and warnings of a benchmark and a case."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from optatlas.report.metrics import by_seed
from optatlas.studies.cdro.comparison import ABLATIONS, SHIFTED, UNTOUCHED

NOTES = (
    "This is our reading of CdRO, a reconstruction from the paper's abstract. Every formula and "
    "default is ours.",
    "Confident wrong answers are those given with a probability over 0.9, as a share of all "
    "answers. They are only a proxy for hallucination.",
)


def matched(metrics: pd.DataFrame, names: dict[str, str]) -> Iterator[str]:
    """The problems on which some baseline's mean is within a point of CdRO's, or over it."""
    found = []
    for problem in dict.fromkeys(metrics["problem"]):
        means = by_seed(metrics, problem, SHIFTED).mean().drop(list(ABLATIONS), errors="ignore")
        if "cdro" in means and (rivals := means.drop("cdro")).max() >= means["cdro"] - 0.01:
            best = f"{names[str(rivals.idxmax())]} {rivals.max():.3f}"
            found.append(f"{problem} ({best}, CdRO {means['cdro']:.3f})")
    if found:
        yield f"A baseline ties or wins in shifted accuracy on: {'; '.join(found)}."


def warnings_about(
    metrics: pd.DataFrame, problem: str, method: str, own: pd.DataFrame, about: dict[str, Any]
) -> list[str]:
    found, scores = [], by_seed(metrics, problem, "validation_accuracy").mean()
    if scores[method] < scores[UNTOUCHED]:
        found.append(
            f"The untouched model is better on validation ({scores[UNTOUCHED]:.3f} against "
            f"{scores[method]:.3f}). Keep it, or try more steps and other rates."
        )
    label, share = next(
        iter(pd.Series([row[-1] for row in about["rows"]]).value_counts(True).items())
    )
    if own["right"].mean() <= share + 0.05 < 1:
        found.append(
            f"Always answering '{label}' scores {share:.3f} on the test rows, so the model has "
            "learnt little. Raise budget or steps, or choose a larger model."
        )
    return found


def reading_note(about: dict[str, Any]) -> str:
    task, (train, validation) = about["task"], about["sizes"]
    kind = f"{len(task['words'])} labels" if task["words"] else "free answers, by exact match"
    asked = f"The prompt is {task['template']!r}."
    if about.get("paired"):
        asked = "The classifier reads the texts as they are, with no template."
    grouped = f", grouped by {task['group']}" if task["group"] else ""
    return (
        f"Columns read: {', '.join(task['fields'])} as text, and {task['label']} ({kind})"
        f"{grouped}. {train:,} originals train and {validation:,} validate. "
    ) + asked
