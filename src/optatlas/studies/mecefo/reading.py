"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.studies.mecefo.keys import MecefoCase
from optatlas.studies.shared.corpora import reading
from optatlas.training.mecefo.traces import read_trace


def inspect(case: MecefoCase) -> str:
    events = read_trace(case.trace, case.job.layout) if case.trace else []
    return f"{sum(event.fails for event in events)} failure(s) to meet. {reading.inspect(case)}"
