"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.firstorder.convex.problems import Fitted, describe, read_model
from optatlas.studies.online_to_batch.keys import ConvexCase


def read_case(case: ConvexCase, file: Path, chosen: float | None = None) -> Fitted:
    """``chosen`` takes the place of l2=auto."""
    case = case.model_copy(update={"l2": chosen}) if case.l2 == "auto" else case
    kind = case.constraint.kind if case.constraint else None
    # In a ball a feature that no row has keeps a weight of 0. In a simplex or a box it need not.
    fitted = read_model(file, case, compact=not case.start and kind in (None, "ball", "l1"))
    if fitted.by_class and kind not in (None, "box"):
        raise InputError(
            f"constraint: a {kind} set would tie the classes together; use a box or l2"
        )
    return fitted


def inspect(case: ConvexCase) -> str:
    about = describe(read_case(case, Path(case.input)))
    return about + " Cross-validation will replace that l2." * (case.l2 == "auto")
