"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from pathlib import Path

from optatlas.firstorder.assignment.files import read_instance
from optatlas.firstorder.assignment.instance import Instance
from optatlas.firstorder.convex.problems import Fitted, read_model
from optatlas.firstorder.dc.embeddings import read_pair
from optatlas.firstorder.settings import Fit
from optatlas.studies.dc_frank_wolfe.keys import DcCase


def read_assignment(case: DcCase) -> tuple[Instance, float | None]:
    files = Path(case.input), case.distances, case.linear
    return read_instance(*files, case.fixed, maximise=case.goal == "max", directed=case.directed)


def read_rows(case: DcCase) -> Fitted:
    keys = {
        key: getattr(case, key) for key in ("target", "ignore", "features", "intercept", "scale")
    }
    return read_model(Path(case.input), Fit(loss="squared", l2=0, **keys))


def inspect(case: DcCase) -> str:
    if case.kind == "regression":
        model = read_rows(case).model
        return f"A regression of {model.rows:,} rows on {model.size:,} features."
    if case.targets:
        source, _ = read_pair(Path(case.input), case.targets)
        return f"An alignment of {len(source):,} pairs in {source.shape[-1]} dimensions."
    instance, _ = read_assignment(case)
    return f"An assignment of {len(instance.items):,} items to {len(instance.places):,} places."
