"""TensorBoard events of a job whose plan passes the key ``tensorboard``."""

from contextlib import AbstractContextManager

from optatlas.core.watching import watching
from optatlas.pipeline.layout import WORK, slug
from optatlas.pipeline.step import Step


def watch(step: Step) -> AbstractContextManager[bool]:
    """Loops in this block write to ``tensorboard/<study>/<run>/<method>/`` if the key is set.
    That is outside ``work/`` and ``results/``, so it can be read while the job runs."""
    if not step.optional("tensorboard", bool):
        return watching()
    study, run, *_ = step.folder.relative_to(step.root / WORK).parts
    folder = step.root / "tensorboard" / study / run.removeprefix("case-")
    return watching(tensorboard=folder / slug(step.method_name))
