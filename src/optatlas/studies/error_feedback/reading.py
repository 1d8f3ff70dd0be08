"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.firstorder.feedback.problems import Linear
from optatlas.studies.error_feedback.keys import FeedbackCase
from optatlas.studies.error_feedback.sources import find_constants, load_problem
from optatlas.studies.shared.corpora import reading


def inspect(case: FeedbackCase) -> str:
    if case.model:
        return reading.inspect(case)
    source = vars(case) | {"input": str(case.input)}
    if isinstance(problem := load_problem(source), Linear):
        return f"A linear model of {problem.shape[0]:,} features, on {problem.workers} worker(s)."
    stated = find_constants(source, None)
    return f"Constants alone: mu = {stated.mu:g} and L = {stated.L:g}, for shape {stated.shape}."
