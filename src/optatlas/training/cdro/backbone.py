"""What training needs of a language model, wherever it comes from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Tokens = tuple[int, ...]


def padded(sequences: Sequence[Tokens], device: torch.device) -> Tensor:
    """[sequences, longest], filled on the right: a causal model then needs no mask."""
    tokens = np.zeros((len(sequences), max(map(len, sequences))), np.int64)
    for row, sequence in zip(tokens, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(tokens).to(device)


def place_of(name: str) -> tuple[int, str] | None:
    """A module's block and its name inside it; None outside the blocks."""
    found = re.search(r"(?:^|\.)(\d+)\.(.+)", name)
    return (int(found[1]), found[2]) if found else None


class Backbone(ABC):
    """A model with its tokenizer. Dropout stays off.

    Attributes:
        matrices: The linear maps inside the blocks, by name: the candidates for training.
        size: The number of their weights.
        end: The token that ends an answer.
        always: Weights that every method trains: those of a classification head.
    """

    def __init__(self, net: nn.Module, head: Any, context: int, end: int) -> None:
        self.net, self.head, self.context, self.end = net.eval(), head, context, end
        self.width: int = head.weight.shape[1]
        self.matrices: dict[str, Any] = {
            name: module
            for name, module in net.named_modules()
            if place_of(name)
            and (isinstance(module, nn.Linear) or type(module).__name__ == "Conv1D")
        }
        self.always: list[nn.Parameter] = []
        self.size = sum(module.weight.numel() for module in self.matrices.values())

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.head.weight.device

    @abstractmethod
    def encode(self, text: str, *, special: bool = True) -> Tokens:
        """A text's tokens; with ``special``, as the start of a sequence."""

    @abstractmethod
    def decode(self, tokens: Sequence[int]) -> str:
        """The text of tokens, without special ones."""

    @abstractmethod
    def hidden(self, tokens: Tensor) -> Tensor:
        """What the head reads: [batch, length, width]."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write a folder that plain transformers loads."""

    def logits(self, tokens: Tensor, at: Tensor, among: Tensor | None = None) -> Tensor:
        """Logits after the positions ``at`` of the flattened tokens, perhaps of a few words."""
        states = self.hidden(tokens).flatten(0, 1)[at]
        if among is None:
            return self.head(states)
        bias = None if self.head.bias is None else self.head.bias[among]
        return functional.linear(states, self.head.weight[among], bias)

    def advance(
        self, sequences: Sequence[Tokens], parents: Sequence[int], state: Any
    ) -> tuple[Tensor, Any]:
        """Next-token logits, and a state to pass back with sequences that are a token longer.

        ``parents`` says which sequence of the last call each one extends.
        """
        tokens = padded(sequences, self.device)
        last = [i * tokens.shape[1] + len(sequence) - 1 for i, sequence in enumerate(sequences)]
        return self.logits(tokens, torch.tensor(last, device=self.device)), None
