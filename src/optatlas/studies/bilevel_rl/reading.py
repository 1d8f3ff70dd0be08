"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.bilevel.records import read_log, read_preferences
from optatlas.studies.bilevel_rl.keys import BilevelCase


def inspect(case: BilevelCase) -> str:
    if not (table := case.table):
        return f"{case.input} is an environment, which only a run makes."
    log = read_log(case.episodes_file(table))
    pairs = read_preferences(table, log, case.segment or 25)
    episodes = f"{len(log.episodes):,} episodes of {len(log.rows):,} steps in all"
    return f"{len(pairs.labels):,} labelled pairs, over {episodes}."
