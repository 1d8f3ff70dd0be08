"""Completing triples from the best source at hand, and dropping variants that teach nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optatlas.core.seeds import derive_seed
from optatlas.training.cdro import editor, rules
from optatlas.training.cdro.examples import Example, Group, normalised
from optatlas.training.cdro.policy import Policy

KEPT, CUT = "kept", "equal to the original once truncated"
Tally = Counter[tuple[str, str, str]]
"""Variants by role, source and fate."""


def fate(policy: Policy, original: Example, variant: Example, role: str) -> str:
    """``kept``, or why the variant is dropped."""
    same = normalised if policy.task.free else str
    if variant.texts == original.texts:
        return "equal to the original"
    if role == "counterfactual" and same(variant.label) == same(original.label):
        return "label unchanged"
    if policy.prompt(variant.texts)[1] == policy.prompt(original.texts)[1]:
        return CUT
    return KEPT


def augment(
    policy: Policy,
    groups: Sequence[Group],
    seed: int = 0,
    *,
    ask: editor.Ask | None = None,
    editor_limit: int = 64,
    use_rules: bool = True,
) -> tuple[list[Group], Tally]:
    """Give each group the user's variants, or else the editor's, or else those of the rules."""
    task, tally, done = policy.task, Tally(), list(groups)
    rng = np.random.default_rng(derive_seed(seed, "augment"))
    polar = use_rules and rules.is_sentiment(task, [group.original for group in groups])

    def offer(i: int, role: str, variants: Sequence[Example]) -> None:
        fates = [fate(policy, done[i].original, variant, role) for variant in variants]
        tally.update((role, v.source, f) for v, f in zip(variants, fates, strict=True))
        kept = tuple(v for v, f in zip(variants, fates, strict=True) if f == KEPT)
        change: dict[str, Any] = {f"{role}s": kept}
        done[i] = replace(done[i], **change)

    def lacking(role: str) -> list[int]:
        return [i for i, group in enumerate(done) if not getattr(group, f"{role}s")]

    for role in ("counterfactual", "paraphrase"):
        for i, group in enumerate(groups):
            offer(i, role, getattr(group, f"{role}s"))
        if ask:
            words = {i: len(" ".join(done[i].original.texts).split()) for i in lacking(role)}
            asked = [i for i, count in words.items() if count <= editor.MAX_WORDS][:editor_limit]
            made = editor.edit(ask, task, [done[i].original for i in asked], role, rng)
            for i, variant in zip(asked, made, strict=True):
                if variant:
                    offer(i, role, [variant])
                else:
                    tally[role, "editor", "not confirmed"] += 1
        for i in lacking(role) if use_rules else ():
            if role == "paraphrase":
                offer(i, role, [rules.paraphrase(done[i].original, rng)])
            elif polar:
                offer(i, role, [rules.counterfactual(done[i].original, task)])
    return done, tally
