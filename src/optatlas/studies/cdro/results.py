"""What a benchmark and a case both say."""

import pandas as pd

from optatlas.report.metrics import by_seed

UNTOUCHED = "untouched"
NOTES = (
    "This is our reading of CdRO. Only the paper's abstract could be consulted, so every formula "
    "and default is ours.",
    "Confident wrong answers are those given with a probability over 0.9, as a share of all "
    "answers. They are only a proxy for hallucination.",
)


def ranked(metrics: pd.DataFrame, problem: str) -> list[str]:
    """The methods that trained, best first on the validation triples: no test set chooses."""
    accuracy = by_seed(metrics, problem, "validation_accuracy").mean().drop(UNTOUCHED)
    loss = by_seed(metrics, problem, "validation_loss").mean()
    return sorted(accuracy.index, key=lambda method: (-accuracy[method], loss[method]))
