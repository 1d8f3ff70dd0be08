"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.studies.shared.corpora.reading import inspect as inspect
