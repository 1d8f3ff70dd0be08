"""A saved policy and reward on new steps."""

from pathlib import Path

import numpy as np

from optatlas.bilevel.models import Policy, Reward
from optatlas.bilevel.records import Columns, numbered
from optatlas.bilevel.settings import ApplySettings
from optatlas.core.errors import InputError, listing
from optatlas.core.files import atomic
from optatlas.formats.arrays import read_array
from optatlas.formats.tables import write_table
from optatlas.formats.text import suffix

POLICY, REWARD = "policy.safetensors", "reward.safetensors"


def _block(columns: Columns, prefix: str, wanted: list[str]) -> np.ndarray:
    """By name where the model was trained on named columns; else in their order."""
    values, names = columns.group(prefix)
    if numbered(prefix, len(wanted)) != wanted and numbered(prefix, len(names)) != names:
        return np.hstack([columns.numbers(name) for name in wanted])
    if len(names) != len(wanted):
        raise InputError(
            f"{columns.path}: has {len(names)} '{prefix}_*' columns, but the model needs "
            f"{len(wanted)}: {listing(wanted)}"
        )
    return values


def apply_case(case: Path, source: Path, out: Path, settings: ApplySettings) -> str:
    """Write the policy's action at each row, and the reward of the row's own action if it has one,
    else of the policy's."""
    policy, reward = Policy.load(case / POLICY), Reward.load(case / REWARD)
    cut, count = len(policy.scales.mean), len(policy.scales.low)
    names = reward.columns or [*numbered("obs", cut), *numbered("act", count)]
    kept: dict[str, list[str]] = {}
    if suffix(source) == ".npy":
        seen, taken, ended = np.atleast_2d(read_array(source)), None, np.zeros(1)
        if (seen := seen.reshape(len(seen), -1)).shape[1] != cut:
            raise InputError(f"{source}: has {seen.shape[1]} columns, but an observation has {cut}")
    else:
        columns = Columns(source)
        seen, ended = _block(columns, "obs", names[:cut]), columns.terminated()
        taken = _block(columns, "act", names[cut:]) if columns.has_group("act") else None
        kept = {name: columns.ids(name) for name in ("episode", "t") if name in columns}
    actions = policy(seen).reshape(len(seen), count)
    results: dict[str, np.ndarray] = {}
    if settings.model != "reward":
        results |= dict(zip(names[cut:], actions.T, strict=True))
    if settings.model != "policy":
        try:
            results["reward"] = reward(seen, actions if taken is None else taken, ended)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    if out.suffix.lower() == ".npy":
        with atomic(out) as partial, partial.open("wb") as stream:
            np.save(stream, np.column_stack([*results.values()]))
    else:
        write_table(out, [*kept, *results], zip(*kept.values(), *results.values(), strict=True))
    whose = "the policy's" if taken is None else "the file's"
    note = f"; the reward is that of {whose} actions" if "reward" in results else ""
    return f"{out}: {listing(results)} for {len(seen):,} rows{note}"
