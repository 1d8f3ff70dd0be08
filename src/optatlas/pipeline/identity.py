"""What a job's settings mean: their values, and the content of the files that they name."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from optatlas.formats.workbooks import split_sheet
from optatlas.pipeline.fingerprints import Fingerprint, Fingerprints
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.values import FunctionName


def map_files(value: Any, change: Callable[[Path | FunctionName], Any]) -> Any:
    """Settings as JSON values, with ``change`` applied to each file and function."""
    if isinstance(value, BaseModel):
        value = vars(value)
    if isinstance(value, Mapping):
        return {str(key): map_files(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_files(item, change) for item in value]
    return change(value) if isinstance(value, Path | FunctionName) else value


def plain(value: Any) -> Any:
    """Settings as JSON values."""
    return map_files(value, str)


class Identity:
    """Collects the code and the files behind one job."""

    def __init__(self, hashes: HashCache, code: Fingerprints, upstream: Collection[Path]) -> None:
        self._hashes, self._fingerprints, self._made_later = hashes, code, upstream
        self.code: dict[str, Fingerprint] = {}
        self.files: dict[str, str] = {}
        self.upstream: list[str] = []

    def of(self, settings: Any) -> Any:
        """Settings with files and functions replaced by their content, so that moving them
        re-runs nothing."""
        return map_files(settings, self._content)

    def _content(self, value: Path | FunctionName) -> list[str]:
        source, _, name = str(value).rpartition(":")
        if isinstance(value, Path):
            source, name = str(split_sheet(value)[0]), value.name  # readers go by the suffix
        if Path(source) in self._made_later:
            self.upstream.append(source)
            return [name, source]
        if isinstance(value, Path):
            return [name, self.files.setdefault(source, self._hashes.content(Path(source)))]
        return [name, self.code.setdefault(source, self._fingerprints.of(source)).hash]
