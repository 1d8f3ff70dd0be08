"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.core.errors import listing
from optatlas.studies.cdro.keys import CdroCase
from optatlas.training.cdro.reading import read_examples


def inspect(case: CdroCase) -> str:
    task, groups = read_examples(case.input, case, case.variants)
    variants = sum(len(group.counterfactuals) + len(group.paraphrases) for group in groups)
    answers = "free answers" if task.free else f"the labels {listing(task.words)}"
    first = task.prompt(groups[0].original.texts)[:120]
    counts = f"{len(groups):,} originals and {variants:,} variants"
    return f"{counts}, with {answers}. The first prompt: {first!r}"
