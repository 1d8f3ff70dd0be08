"""A language model as a policy over labels or short answers."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from optatlas.core.errors import InputError
from optatlas.training.cdro.backbone import Backbone, Tokens, padded
from optatlas.training.cdro.examples import Example
from optatlas.training.cdro.task import Task, truncated

MAX_ANSWER_TOKENS = 16
# Tokens x weights in one pass. This holds a pass's activations to about 0.7 GB on a CPU.
PASS_WORK = {"cpu": 5e10, "cuda": 1e12}
MAX_PASS_TOKENS, MAX_POSITIONS = 8192, 384

T = TypeVar("T")


class Item(NamedTuple):
    """An example in tokens."""

    prompt: Tokens
    answer: Tokens
    label: str


class Policy:
    """pi(answer | prompt). Over a closed set, a softmax of each word's summed log-probability.

    Args:
        backbone: The language model and its tokenizer.
        task: The prompt, the text columns and the labels' words.

    Attributes:
        continuations: For each label, the text that is scored after the prompt.
        current: The indices and lengths of the sequences in the pass under way, for hooks.
    """

    def __init__(self, backbone: Backbone, task: Task) -> None:
        self.backbone, self.task, self.labels = backbone, task, list(task.words)
        self.current: tuple[list[int], list[int]] = ([], [])
        self._frame = task.prompt(["a"] * len(task.fields))
        self._space = "" if self._frame[-1].isspace() else " "
        self._prompts: dict[tuple[str, ...], tuple[str, Tokens]] = {}
        self._answers: dict[str, Tokens] = {}
        self.continuations = {label: self._space + word for label, word in task.words.items()}
        words = self._label_tokens()
        longest = max(map(len, words), default=MAX_ANSWER_TOKENS)
        spare = backbone.context - len(backbone.encode(self._frame)) - longest - 4
        self.room = min(task.max_tokens, spare)
        if self.room < len(task.fields):
            raise InputError(f"template: leaves no room in the model's {backbone.context} tokens")
        # What all words begin with cancels in the softmax. Words that branch late share a row.
        shared = sum(1 for _ in itertools.takewhile(_alike, zip(*words, strict=False)))
        self._stem, self._words = words[0][:shared] if words else (), [w[shared:] for w in words]
        self._rows: list[Tokens] = []
        for start in sorted({word[:-1] for word in self._words}, key=lambda w: (-len(w), w)):
            if not any(row[: len(start)] == start for row in self._rows):
                self._rows.append(start)

    def _continuing(self, text: str) -> Tokens:
        before, whole = self.backbone.encode(self._frame), self.backbone.encode(self._frame + text)
        joins = whole[: len(before)] == before
        return whole[len(before) :] if joins else self.backbone.encode(text, special=False)

    def _label_tokens(self) -> list[Tokens]:
        for ending in ("", " ."):  # a word that begins another would always outscore it
            texts = {label: text + ending for label, text in self.continuations.items()}
            words = {label: self._continuing(text) for label, text in texts.items()}
            pairs = itertools.permutations(words, 2)
            clash = next(((a, b) for a, b in pairs if words[b][: len(words[a])] == words[a]), None)
            if clash is None:
                self.continuations = texts
                return list(words.values())
        assert clash
        raise InputError(
            f"labels: the model cannot tell '{clash[0]}' from '{clash[1]}'; "
            "map them to other words, as in labels={0: bad, 1: good}"
        )

    @property
    def rows_per_prompt(self) -> int:
        """The sequences that scoring one prompt takes."""
        return max(1, len(self._rows))

    def blocks(self, things: Sequence[T]) -> list[Sequence[T]]:
        """Prompts or items, cut into lots whose logits take little memory."""
        positions = sum(len(row) + 1 for row in self._rows) or self.task.answer_tokens
        size = max(1, MAX_POSITIONS // positions)
        return [things[i : i + size] for i in range(0, len(things), size)]

    def prompt(self, texts: tuple[str, ...]) -> tuple[str, Tokens]:
        """The prompt and its tokens. Long texts are cut, and the template never is."""
        if texts not in self._prompts:
            encode = self.backbone.encode
            kept = truncated(texts, self.room, lambda text: len(encode(text, special=False)))
            text = self.task.prompt(kept)
            self._prompts[texts] = text, encode(text) or (self.backbone.end,)
        return self._prompts[texts]

    def item(self, example: Example) -> Item:
        """Tokenise an example. A free answer closes with the model's end token."""
        if (label := example.label) not in self._answers:
            if self.task.free:
                tokens = (*self._continuing(self._space + label), self.backbone.end)
                self._answers[label] = tokens[:MAX_ANSWER_TOKENS]
            else:
                self._answers[label] = self._stem + self._words[self.labels.index(label)]
        return Item(self.prompt(example.texts)[1], self._answers[label], label)

    def _passes(self, sequences: Sequence[Tokens], most: int | None = None) -> Iterator[list[int]]:
        """Sequences of like length, as many at a time as fit in memory."""
        room = min(PASS_WORK[self.backbone.device.type] / self.backbone.size, MAX_PASS_TOKENS)
        slack = 2e9 / self.backbone.size  # the padding that costs as much as one more pass
        chunk: list[int] = []
        real = 0
        for i in sorted(range(len(sequences)), key=lambda i: len(sequences[i])):
            size, real = (len(chunk) + 1) * len(sequences[i]), real + len(sequences[i])
            wasteful = self.backbone.device.type == "cpu" and size - real > slack
            if chunk and (size > room or wasteful or len(chunk) == most):
                yield chunk
                chunk, real = [], len(sequences[i])
            chunk.append(i)
        yield chunk

    def _logits(
        self, sequences: Sequence[Tokens], counts: Sequence[int], among: Tensor | None = None
    ) -> Tensor:
        """Logits after the last ``counts`` tokens of each sequence, in their order."""
        backbone, parts, places = self.backbone, [], []
        starts, left = np.cumsum([0, *counts]), sum(map(len, sequences))
        for chunk in self._passes(sequences):
            lengths = [len(sequences[i]) for i in chunk]
            tokens = padded([sequences[i] for i in chunk], backbone.device)
            ends = [row * tokens.shape[1] + length for row, length in enumerate(lengths)]
            at = [
                p for i, end in zip(chunk, ends, strict=True) for p in range(end - counts[i], end)
            ]
            places += [p for i in chunk for p in range(starts[i], starts[i + 1])]
            self.current, given = (chunk, lengths), (tokens, tokens.new_tensor(at), among)
            # Backward takes the last passes first, so only they keep their activations.
            if torch.is_grad_enabled() and left * backbone.size > 2 * PASS_WORK[tokens.device.type]:
                parts.append(checkpoint(backbone.logits, *given, use_reentrant=False))
            else:
                parts.append(backbone.logits(*given))
            left -= sum(lengths)
        return torch.cat(parts)[torch.from_numpy(np.argsort(places))]

    def label_log_probs(self, prompts: Sequence[Tokens]) -> Tensor:
        """log pi: [prompts, labels]."""
        sequences = [prompt + self._stem + row for prompt in prompts for row in self._rows]
        counts = [len(row) + 1 for row in self._rows]
        if counts == [1]:  # the vocabulary's normaliser cancels too
            among = torch.tensor([word[0] for word in self._words], device=self.backbone.device)
            return self._logits(sequences, counts * len(prompts), among).log_softmax(1)
        logits = self._logits(sequences, counts * len(prompts)).unflatten(0, (len(prompts), -1))
        totals, scores = logits.logsumexp(2), []
        for word in self._words:
            row = next(i for i, row in enumerate(self._rows) if row[: len(word) - 1] == word[:-1])
            at = [sum(counts[:row]) + i for i in range(len(word))]
            scores.append((logits[:, at, list(word)] - totals[:, at]).sum(1))
        return torch.stack(scores, 1).log_softmax(1)

    def answer_log_probs(self, prompts: Sequence[Tokens], answers: Sequence[Tokens]) -> Tensor:
        """The summed log-probability of each answer after its prompt."""
        sequences = [p + a[:-1] for p, a in zip(prompts, answers, strict=True)]
        counts, device = [len(answer) for answer in answers], self.backbone.device
        targets = torch.tensor([token for answer in answers for token in answer], device=device)
        each = self._logits(sequences, counts).log_softmax(1).gather(1, targets[:, None])[:, 0]
        return torch.stack([part.sum() for part in each.split(counts)])

    def targets(self, items: Sequence[Item]) -> Tensor:
        """The index of each item's label."""
        indices = [self.labels.index(item.label) for item in items]
        return torch.tensor(indices, device=self.backbone.device)

    def cross_entropy(self, items: Sequence[Item]) -> Tensor:
        """The mean of -log pi(the right answer)."""
        prompts = [item.prompt for item in items]
        if self.task.free:
            return -self.answer_log_probs(prompts, [item.answer for item in items]).mean()
        return torch.nn.functional.nll_loss(self.label_log_probs(prompts), self.targets(items))

    def text(self, answer: Tokens) -> str:
        """A generated answer, up to the end of its line."""
        return self.backbone.decode(answer).split("\n")[0].strip()

    @torch.no_grad()
    def generate(
        self, prompts: Sequence[Tokens], count: int = 1, rng: np.random.Generator | None = None
    ) -> list[list[Tokens]]:
        """``count`` answers to each prompt: sampled with ``rng``, and greedy without."""
        answers: list[list[Tokens]] = [[()] * count for _ in prompts]
        for chunk in self._passes(prompts, max(1, MAX_POSITIONS // count)):
            # Samples that agree so far share a row.
            rows = {(i, answers[i][0]): list(range(count)) for i in chunk}
            parents: list[int] = []
            state = None
            for _ in range(self.task.answer_tokens):
                sequences = [prompts[i] + said for i, said in rows]
                logits, state = self.backbone.advance(sequences, parents, state)
                drawn = logits.argmax(1, True).expand(-1, count).tolist()
                if rng is not None:
                    uniform = torch.from_numpy(rng.random((len(rows), count))).to(logits)
                    below = logits.softmax(1).cumsum(1)
                    found = torch.searchsorted(below, uniform * below[:, -1:])
                    drawn = found.clamp(max=below.shape[1] - 1).tolist()
                earlier, rows, parents = rows, {}, []
                for row, ((i, said), samples) in enumerate(earlier.items()):
                    for sample in samples:
                        answers[i][sample] = longer = (*said, drawn[row][sample])
                        if (i, longer) in rows:
                            rows[i, longer].append(sample)
                        elif not self._ends(longer[-1]):
                            rows[i, longer] = [sample]
                            parents.append(row)
                if not rows:
                    break
        return answers

    def save(self, folder: Path) -> None:
        """Write the model and its tokenizer; ``save_policy`` adds how it is asked.

        Args:
            folder: Where they go.
        """
        self.backbone.save(folder)

    def _ends(self, token: int) -> bool:
        return token == self.backbone.end or "\n" in self.backbone.decode([token])


def _alike(tokens: Tokens) -> bool:
    return len(set(tokens)) == 1
