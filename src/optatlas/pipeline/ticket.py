"""What the workflow tells a job, and what a finished job leaves in its record."""

import json
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Ticket:
    """One job's orders."""

    key: str
    """Its identity: a hash of its labels, settings, code, files and the keys of its inputs."""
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

    def to_json(self) -> str:
        """The form that goes on the job's command line."""
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The inverse of :meth:`to_json`."""
        return cls(**json.loads(text))
