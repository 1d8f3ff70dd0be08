"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.formats.corpus import TOKEN_SUFFIXES
from optatlas.formats.documents import find_files, read_documents
from optatlas.formats.text import suffix
from optatlas.formats.workbooks import split_sheet
from optatlas.studies.shared.corpora.keys import CorpusCase

SHOWN = 120


def inspect(case: CorpusCase) -> str:
    """A corpus may be huge, so only its start is read."""
    files = find_files(case.input, case.include)
    size = (
        f"{len(files):,} file(s) of {sum(split_sheet(f)[0].stat().st_size for f in files):,} bytes"
    )
    if suffix(files[0]) in TOKEN_SUFFIXES:
        return f"{size}, which hold uint16 tokens."
    return f"{size}. The text begins: {next(read_documents(files, case.field), '')[:SHOWN]!r}"
