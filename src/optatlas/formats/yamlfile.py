"""YAML without its traps: ``no``, ``010`` and ``1:30`` stay text, and a repeated key is refused."""

import itertools
import math
import re
from pathlib import Path
from typing import Any

import yaml

from optatlas.core.errors import InputError
from optatlas.formats.text import MIB, read_text

MAX_YAML_BYTES, MAX_YAML_VALUES = 4 * MIB, 2_000_000


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases of aliases can make a few lines stand for billions of values, or a loop."""
        if _expanded(node, {}) > MAX_YAML_VALUES:
            raise ValueError(f"its aliases expand to over {MAX_YAML_VALUES:,} values, the limit")
        return super().construct_document(node)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Checks the keys as written. Later, a merge would make an override look repeated."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def _expanded(node: yaml.Node, sizes: dict[int, float]) -> float:
    if id(node) not in sizes:
        sizes[id(node)] = math.inf  # what a node inside itself finds
        parts = () if isinstance(node, yaml.ScalarNode) else node.value
        parts = itertools.chain(*parts) if isinstance(node, yaml.MappingNode) else parts
        sizes[id(node)] = 1 + sum(_expanded(part, sizes) for part in parts)
    return sizes[id(node)]


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def parse_yaml(text: str, where: str) -> Any:
    """Parse YAML text; ``where`` names it in an error."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        raise InputError(f"{where}:{line} not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{where}: not valid YAML: {' '.join(str(error).split())}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML or JSON file that holds a mapping."""
    content = parse_yaml(read_text(path, MAX_YAML_BYTES), str(path))
    if not isinstance(content, dict | None):
        raise InputError(f"{path}: should hold lines of the form 'key: value'")
    return content or {}
