"""The keys of the heat_kernels study."""

from pydantic import Field

from optatlas.pipeline.values import UserFile
from optatlas.studies.shared.campaigns.keys import Search, SearchBenchmark


class HeatBenchmark(SearchBenchmark):
    """Searches of combinatorial problems."""

    problems: dict[str, Search | None]
    """The problems, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """WCNF files, or full tables of results whose last column is maximised, to add as problems."""
    generations: int = Field(default=10, ge=0)
    """Generations of the genetic search for each suggestion."""
