"""Variants written by an instruction model, and kept only if it then confirms their label."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from optatlas.core.progress import track
from optatlas.training.cdro.examples import Example, normalised
from optatlas.training.cdro.task import Task
from optatlas.training.pretrained import load_pretrained

MAX_WORDS, BATCH, ANSWER_TOKENS = 200, 16, 16
_QUOTES = '"“” '

Ask = Callable[[Sequence[str], int], list[str]]
"""From requests, and the most tokens to write, to replies."""


def load_editor(name: str | Path, device: str = "cpu") -> Ask:
    """A chat model or an encoder-decoder, decoding greedily."""
    net, tokenizer = load_pretrained(name, "editor", any_kind=True)
    two_sided, chat = net.config.is_encoder_decoder, bool(tokenizer.chat_template)
    tokenizer.padding_side = "right" if two_sided else "left"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    net.to(device)

    def framed(request: str) -> str:
        if not chat:
            return request
        turn = [{"role": "user", "content": request}]
        return tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)

    @torch.no_grad()
    def ask(requests: Sequence[str], tokens: int) -> list[str]:
        replies = []
        for start in track(range(0, len(requests), BATCH), "editing"):
            texts = [framed(request) for request in requests[start : start + BATCH]]
            given = tokenizer(texts, add_special_tokens=not chat, padding=True, return_tensors="pt")
            written = net.generate(
                input_ids=given["input_ids"].to(device),
                attention_mask=given["attention_mask"].to(device),
                max_new_tokens=tokens,
                do_sample=False,
                pad_token_id=tokenizer.pad_token_id,
            )
            skipped = 0 if two_sided else given["input_ids"].shape[1]
            replies += tokenizer.batch_decode(written[:, skipped:], skip_special_tokens=True)
        return replies

    return ask


def _shown(task: Task, texts: Sequence[str]) -> str:
    return "\n".join(f"{field}: {text}" for field, text in zip(task.fields, texts, strict=True))


def _line(reply: str) -> str:
    """The reply's first line that is not an announcement, without its quotes."""
    lines = [line.strip() for line in reply.splitlines()]
    return next((line for line in lines if line and not line.endswith(":")), "").strip(_QUOTES)


def _answers(ask: Ask, task: Task, examples: Sequence[Example]) -> list[str]:
    """The editor's own label for each example; '' where it names none, or several."""
    how = "in a few words" if task.free else f"with one of: {', '.join(task.words.values())}"
    requests = [
        f"{_shown(task, example.texts)}\n\nWhat is the {task.label}? Answer {how}."
        for example in examples
    ]
    replies = [_line(reply) for reply in ask(requests, ANSWER_TOKENS)]
    if task.free:
        return [reply.rstrip(".") for reply in replies]
    named = [
        [label for label, word in task.words.items() if _holds(reply, word)] for reply in replies
    ]
    return [labels[0] if len(labels) == 1 else "" for labels in named]


def _holds(text: str, part: str) -> bool:
    return f" {normalised(part)} " in f" {normalised(text)} "


def edit(
    ask: Ask, task: Task, examples: Sequence[Example], role: str, rng: np.random.Generator
) -> list[Example | None]:
    """A ``counterfactual`` or a ``paraphrase`` of each example; None where it is not confirmed.

    The last field is edited; for free answers, the longest.
    """
    if not examples:
        return []
    requests, drafts = [], []
    for texts, label, _ in examples:
        at = max(range(len(texts)), key=lambda i: len(texts[i])) if task.free else len(texts) - 1
        if role == "paraphrase":
            goal = "in other words, keeping its meaning"
        elif task.free:
            goal = f"changing a few words, so that the {task.label} is no longer {label}"
        else:
            others = [other for other in task.words if other != label]
            label = others[rng.integers(len(others))]
            goal = f"changing a few words, so that the {task.label} is {task.words[label]}"
        order = f"Rewrite the {task.fields[at]} {goal}. Reply with the new {task.fields[at]} only."
        requests.append(f"{_shown(task, texts)}\n\n{order}")
        drafts.append((texts, at, label))
    longest = max(len(texts[at].split()) for texts, at, _ in drafts)
    made = []
    for (texts, at, label), reply in zip(drafts, ask(requests, 2 * longest + 8), strict=True):
        new = re.sub(rf"(?i)^(new )?{re.escape(task.fields[at])}:", "", _line(reply)).strip(_QUOTES)
        made.append(Example((*texts[:at], new, *texts[at + 1 :]), label, "editor"))
    answers = _answers(ask, task, [*made, *examples])
    return [
        _confirmed(task, role, *each)
        for each in zip(examples, made, answers[len(made) :], answers[: len(made)], strict=True)
    ]


def _confirmed(
    task: Task, role: str, old: Example, new: Example, old_answer: str, answer: str
) -> Example | None:
    """The editor must also get the original right, or one that always says the same would pass."""
    before, after = (normalised(" ".join(example.texts)) for example in (old, new))
    if not all(new.texts) or before == after or not 0.5 <= len(after) / len(before) <= 2:
        return None
    if task.free and role == "counterfactual":
        if not _holds(after, answer):
            return None
        new = new._replace(label=answer)
    said, wanted = (old_answer, answer), (old.label, new.label)
    return new if list(map(normalised, said)) == list(map(normalised, wanted)) else None
