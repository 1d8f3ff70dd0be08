"""A workload with a list of blocks: a small transformer that learns to reverse a sequence."""

import torch
from torch import nn

from optatlas.training import Workload

SYMBOLS, LENGTH, WIDTH = 10, 6, 32


class Reverser(nn.Module):
    """Embeddings, four blocks and a head."""

    def __init__(self) -> None:
        super().__init__()
        self.symbols = nn.Embedding(SYMBOLS, WIDTH)
        self.places = nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, batch_first=True, norm_first=True)
            for _ in range(4)
        )
        self.head = nn.Linear(WIDTH, SYMBOLS)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        """Scores for the symbol at each place."""
        x = self.symbols(sequences) + self.places
        for block in self.blocks:
            x = block(x)
        return self.head(x)


def loss(model: nn.Module, batch: torch.Tensor) -> torch.Tensor:
    """The mean loss of one batch."""
    return nn.functional.cross_entropy(model(batch).flatten(0, 1), batch.flip(1).flatten())


def workload(seed: int) -> Workload:
    """Every rank calls this. The global generators are already seeded."""
    batches = list(torch.randint(SYMBOLS, (404, 16, LENGTH)))
    return Workload(Reverser(), batches[:400], batches[400:], loss)
