"""What ``optatlas inspect`` says of a case's files."""

from pathlib import Path

from optatlas.studies.pwgf.keys import FlowCase
from optatlas.studies.shared.ranges import ranges
from optatlas.transport.flows import input_files


def inspect(case: FlowCase) -> str:
    file = Path(case.input)
    if case.target:
        features, target, values = input_files.read_regression(file, case.target, case.columns)
        names = input_files.neuron_names(features)
        about = (
            f"{len(values):,} rows predict {ranges([target], values[:, -1:])}. "
            f"The features are {ranges(features, values[:, :-1])}."
        )
    else:
        read = input_files.read_targets(file, case.columns, case.weight, case.key)
        names, points = read.names, read.coordinates
        about = f"{len(points):,} points to fit, with {ranges(names, points)}"
        if read.weights is not None:
            about += f", and {ranges(['weights'], read.weights[:, None])}"
        about += "."
    if isinstance(case.start, Path):
        start = input_files.read_start(case.start, names, len(names), case.start_columns)
        about += f" The start has {len(start):,} particles."
    return about
