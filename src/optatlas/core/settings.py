"""The base of every settings model: frozen, typo-proof, and forgiving about YAML's spellings."""

import re
import types
import typing
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from optatlas.core.errors import InputError, suggest

S = TypeVar("S", bound="Settings")

_UNIONS = (typing.Union, types.UnionType)


class Settings(BaseModel):
    """Validated, immutable settings. Document each field with a string under it."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,  # most commands use few of the models
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        fields = cls.model_fields
        for key in given:
            if key not in fields:
                raise InputError(f"unknown key '{key}'; {suggest(key, fields)}")
        return {key: _respell(value, fields[key].annotation) for key, value in given.items()}

    def part(self, kind: type[S]) -> S:
        """Those of its keys that make up ``kind``."""
        return kind(**{key: getattr(self, key) for key in kind.model_fields})

    def replace(self, **changes: Any) -> Self:
        """Copy the settings with some fields changed.

        Args:
            changes: The new values, by field.

        Returns:
            The copy, validated.
        """
        return self.model_validate({**dict(self), **changes})


def _respell(value: Any, annotation: Any) -> Any:
    """Undo what YAML and ``snakemake --config`` do to nulls, ``1e3`` and one-item lists."""
    options = (annotation, *typing.get_args(annotation))
    if isinstance(value, str) and value in ("null", "~"):
        return None if type(None) in options else value
    kinds = options[1:] if typing.get_origin(annotation) in _UNIONS else options[:1]
    only_lists = all(
        kind is type(None) or typing.get_origin(kind) in (tuple, list) for kind in kinds
    )
    if only_lists and isinstance(value, str | int | float):
        return [value]
    counts = any(int in (option, *typing.get_args(option)) for option in options)
    if counts and isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d+", value):
        return float(value)
    return value


def explain(error: ValidationError, where: str = "") -> InputError:
    """Turn pydantic's first complaint into one line that names the key."""
    first = error.errors()[0]
    # Members of a union appear in the location under their type's name.
    keys = [str(key) for key in first["loc"] if not any(mark in str(key) for mark in "[(")]
    place = ".".join(filter(None, [where, *keys]))
    context = first.get("ctx", {})
    if first["type"] == "value_error":
        problem = str(context["error"])
    elif first["type"] == "literal_error":
        choices = str(context["expected"]).replace(" or ", ", ").replace("'", "").split(", ")
        problem = f"{first['input']!r} is not valid; {suggest(first['input'], choices)}"
    elif first["type"] == "missing":
        problem = "this key is required"
    elif first["type"] in ("model_type", "dict_type"):
        problem = f"should be a mapping of keys to values, not {first['input']!r}"
    else:
        problem = f"{first['msg'].removeprefix('Input ')} (got {first['input']!r})"
    return InputError(f"{place}: {problem}" if place else problem)
