"""What the workflow tells a job, and what a finished job leaves in its record."""

import json
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class JobSpec:
    """One job's labels and settings, and all else that decides its result."""

    key: str
    """A hash of its labels, settings, code, libraries, files and device."""
    title: str
    step: str
    script: str
    problem: str
    method: str
    target: str
    """The method's ``module:function`` or ``file.py:function``."""
    seeds: list[int]
    settings: dict[str, Any]
    device: str
    code: dict[str, str]
    """Fingerprints, by module or user's file."""
    files: dict[str, str]
    """Content hashes, by path."""
    libraries: dict[str, str]
    upstream: list[str] = field(default_factory=list)
    """Files that other rules make, and so have no hash until the job starts."""
    checkpoint_key: str = ""
    """The key without the device, since a checkpoint resumes on any."""
    preload: list[str] = field(default_factory=list)
    """The libraries that it is sure to import, which a shared server can load for it."""

    def to_json(self) -> str:
        """The form that goes on the job's command line."""
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The inverse of :meth:`to_json`."""
        return cls(**json.loads(text))
