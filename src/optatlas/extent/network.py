"""The SumFormer that turns any number of points into k, and its use on large clouds."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.extent.frames import chunked
from optatlas.extent.kernels import Task
from optatlas.extent.outlines import BEND, FEATURES, anchors, matching, outline_of
from optatlas.extent.settings import Architecture, NetworkSpec
from optatlas.extent.widths import even_directions
from optatlas.formats.networks import load_network, save_network

WEIGHTS, DESCRIPTION = "model.safetensors", "model.json"
ROWS, MAX_ATTENTION_POINTS, SHARPNESS = 4096, 2**15, 100.0
FAINTEST = 40.0
"""Weights stop at exp(-40), since subnormal numbers are many times slower."""


def mlp(*sizes: int) -> nn.Sequential:
    """Linear layers with LeakyReLU between them."""
    layers = [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), nn.LeakyReLU())]
    return nn.Sequential(*layers[:-1])


class SumFormerBlock(nn.Module):
    """x_i ← LayerNorm(x_i + ψ(LeakyReLU(A x_i + B σ))), where σ is the mean of the messages."""

    def __init__(self, spec: Architecture) -> None:
        super().__init__()
        e, h = spec.embedding, spec.hidden
        pooled = 256 if spec.deep else h
        self.phi = mlp(e, *[h] * (3 if spec.deep else 1), pooled)
        self.a, self.b = nn.Linear(e, h), nn.Linear(pooled, h, bias=False)
        self.psi, self.norm = mlp(*[h] * (4 if spec.deep else 1), e), nn.LayerNorm(e)

    def messages(self, x: Tensor) -> Tensor:
        """What each point adds to σ."""
        return leaky_relu(self.phi(x))

    def update(self, x: Tensor, sigma: Tensor) -> Tensor:
        """The points' new features."""
        return self.norm(x + self.psi(leaky_relu(self.a(x) + self.b(sigma))))

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """Features [batch, n, e]; ``mask`` [batch, n] is False on padding."""
        if mask is None:
            return self.update(x, self.messages(x).mean(1, keepdim=True))
        shares = (mask / mask.sum(1, keepdim=True)).to(x)
        return self.update(x, shares[:, None] @ self.messages(x))


class TransformerBlock(nn.Module):
    """Self-attention in place of the mean; its time grows as n²."""

    def __init__(self, spec: Architecture) -> None:
        super().__init__()
        heads = 1 if spec.embedding % 4 else 4
        self.layer = nn.TransformerEncoderLayer(
            spec.embedding, heads, spec.hidden, dropout=0.0, activation=leaky_relu, batch_first=True
        )

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """As :class:`SumFormerBlock`."""
        return self.layer(x, src_key_padding_mask=None if mask is None else ~mask)


class Processor(nn.Module):
    """A linear map and some blocks: points [batch, n, d] to features [batch, n, e]."""

    def __init__(self, dimension: int, spec: Architecture) -> None:
        super().__init__()
        block = SumFormerBlock if spec.processor == "sumformer" else TransformerBlock
        self.embed = nn.Linear(dimension, spec.embedding)
        self.blocks: Any = nn.ModuleList(block(spec) for _ in range(spec.blocks))

    def forward(self, points: Tensor, mask: Tensor | None = None) -> Tensor:
        """The features."""
        x = self.embed(points)
        for block in self.blocks:
            x = block(x, mask)
        return x


class KernelNetwork(nn.Module):
    """Scores every point in k columns; a softmax over the points makes each column a point.

    A tuned network adds to its scores those of a nearest-point kernel with learnt directions, so
    that the blocks need only learn a correction.

    Args:
        spec: The architecture, the number d of coordinates and the kernel's size k.
    """

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec, self.processor = spec, Processor(spec.dimension, spec)
        self.head = mlp(spec.embedding, *[spec.hidden] * (2 if spec.deep else 1), spec.size)
        if spec.tuned:
            directions = even_directions(spec.size, spec.dimension)
            anchors = np.column_stack([directions, np.full(spec.size, -1 / 6)])
            self.anchors = nn.Parameter(torch.tensor(anchors.T, dtype=torch.float32).contiguous())

    def scores(self, points: Tensor, features: Tensor) -> Tensor:
        """[..., n, k]."""
        if not self.spec.tuned:
            return self.head(features)
        lifted = torch.cat([points, points.square().sum(-1, keepdim=True)], -1)
        return self.head(features) + lifted @ (SHARPNESS * self.anchors)

    def forward(self, points: Tensor, mask: Tensor | None = None) -> Tensor:
        """Find the relaxed kernels of a batch of clouds.

        Args:
            points: [batch, n, d].
            mask: [batch, n] booleans, false for padding.

        Returns:
            [batch, k, d].
        """
        scores = self.scores(points, self.processor(points, mask))
        if mask is not None:
            scores = scores.masked_fill(~mask[..., None], -torch.inf)
        weights = (scores - scores.detach().amax(1, keepdim=True)).clamp(min=-FAINTEST).exp()
        if mask is not None:
            weights = weights * mask[..., None]
        return weights.mT @ points / weights.sum(1)[..., None]

    def _streamed(self, points: np.ndarray) -> Iterator[tuple[Tensor, Tensor]]:
        """Chunks of points with their features, after one pass for each block's mean."""
        embed, blocks = self.processor.embed, self.processor.blocks
        sigmas: list[Tensor] = []

        def chunks(rows: int = ROWS) -> Iterator[tuple[Tensor, Tensor]]:
            for chunk in chunked(points, rows):
                padded = np.zeros((len(chunk), self.spec.dimension), np.float32)
                padded[:, : chunk.shape[1]] = chunk
                x = embed(given := torch.from_numpy(padded).to(embed.weight.device))
                for block, sigma in zip(blocks, sigmas, strict=False):
                    x = block.update(x, sigma)
                yield given, x

        if self.spec.processor == "transformer" and len(points) > MAX_ATTENTION_POINTS:
            raise InputError(f"a transformer takes {MAX_ATTENTION_POINTS:,} points; use sumformer")
        if self.spec.processor == "transformer" or len(points) <= ROWS:
            given, _ = next(chunks(len(points)))
            yield given, self.processor(given[None])[0]
            return
        for block in blocks:
            total: Any = sum(block.messages(x).sum(0).double() for _, x in chunks())
            sigmas.append((total / len(points)).float())
        yield from chunks()

    @torch.inference_mode()
    def kernel(self, points: np.ndarray, *, relaxed: bool = False) -> np.ndarray:
        """Find the kernel of one cloud, in memory that does not grow with n.

        Args:
            points: [n, d], whitened. A cloud of fewer coordinates is padded with zeros.
            relaxed: Whether to take each column's mean point, and not its best row.

        Returns:
            Row numbers [k], which may repeat, or if ``relaxed`` points [k, d].
        """
        if points.shape[1] > self.spec.dimension:
            raise InputError(
                f"the network takes {self.spec.dimension} coordinates and the cloud spans "
                f"{points.shape[1]}; set dimension={points.shape[1]}"
            )
        return self._kernel(points, relaxed=relaxed)

    def _kernel(self, points: np.ndarray, *, relaxed: bool) -> np.ndarray:
        best = torch.full((self.spec.size,), -torch.inf, device=self.processor.embed.weight.device)
        rows, totals = torch.zeros_like(best, dtype=torch.long), torch.zeros_like(best).double()
        sums, done = totals[:, None].repeat(1, self.spec.dimension), 0
        for given, features in self._streamed(points):
            scores = self.scores(given, features)
            top = scores.amax(0)
            higher = torch.maximum(best, top)
            if relaxed:
                kept, weights = (best - higher).exp(), (scores - higher).clamp(min=-FAINTEST).exp()
                totals, sums = (
                    totals * kept + weights.sum(0),
                    sums * kept[:, None] + weights.T @ given,
                )
            elif (better := top > best).any():
                rows[better] = done + scores.T[better].argmax(1)
            best, done = higher, done + len(given)
        return ((sums / totals[:, None])[:, : points.shape[1]] if relaxed else rows).cpu().numpy()

    def save(self, folder: Path) -> None:
        """Write ``model.safetensors`` and ``model.json``.

        Args:
            folder: Where they go.
        """
        write_json(folder / DESCRIPTION, self.spec.model_dump())
        save_network(folder / WEIGHTS, self)

    @classmethod
    def load(cls, folder: Path | str, device: str = "cpu") -> Self:
        """Read a saved network.

        Args:
            folder: What :meth:`save` wrote to, or a case's folder.
            device: Where to compute, such as ``cpu`` or ``cuda``.

        Returns:
            The network in eval mode.
        """
        described = read_json(Path(folder, DESCRIPTION))
        kind: Any = OutlineNetwork if described.get("extremes") else cls
        network = load_network(Path(folder, WEIGHTS), lambda: kind(NetworkSpec(**described)))
        return network.to(device).eval()


class OutlineNetwork(KernelNetwork):
    """Shifts each extreme point as the anchors see it, and raises or lowers all its scores.

    Args:
        spec: The architecture, the number d of coordinates and the kernel's size k.
    """

    toward: Tensor

    def __init__(self, spec: NetworkSpec) -> None:
        torch.nn.Module.__init__(self)
        self.spec, self.processor = spec, Processor(2 * spec.dimension + FEATURES, spec)
        hidden = [spec.hidden] * (2 if spec.deep else 1)
        self.head = mlp(spec.embedding, *hidden, spec.dimension + 1)
        with torch.no_grad():  # it starts near the plain matching
            for parameter in self.head[-1].parameters():
                parameter.mul_(0.1)
        toward = torch.tensor(anchors(spec.size, spec.dimension), dtype=torch.float32)
        self.register_buffer("toward", toward)

    def choices(
        self, points: Tensor, normals: Tensor, features: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        """[batch, L, k] each anchor's score for each point of a batch of outlines."""
        learnt = self.head(self.processor(torch.cat([points, normals, features], -1), mask))
        bias = 4 * learnt[..., 0] - BEND * self.toward[0].norm() * points.square().sum(-1)
        scores = (points + 0.15 * learnt[..., 1:]) @ self.toward.T + bias[..., None]
        return scores if mask is None else scores.masked_fill(~mask[..., None], -torch.inf)

    def _rows(self, points: np.ndarray) -> np.ndarray:
        outline = outline_of(np.pad(points, ((0, 0), (0, self.spec.dimension - points.shape[1]))))
        parts = outline.points, outline.normals, outline.features
        scores = self.choices(*(torch.tensor(part[None]).to(self.toward) for part in parts))
        return np.resize(outline.rows[matching(scores[0].detach().cpu().numpy())], self.spec.size)

    def _kernel(self, points: np.ndarray, *, relaxed: bool) -> np.ndarray:
        rows = self._rows(points)
        return points[rows] if relaxed else rows

    def forward(self, points: Tensor, mask: Tensor | None = None) -> Tensor:
        """[batch, k, d] the chosen points of whitened clouds [batch, n, d]."""
        clouds = points if mask is None else [p[m] for p, m in zip(points, mask, strict=True)]
        return torch.stack([p[self._rows(p.detach().double().cpu().numpy())] for p in clouds])


def best_points(task: Task) -> np.ndarray:
    """Each column's highest-scoring point of the whitened cloud: a true subset.

    Args:
        task: The cloud, with a trained ``network``.

    Returns:
        One row number for each column of the network. They may repeat.
    """
    return task.network.kernel(task.cloud.whitened)


def mean_points(task: Task) -> np.ndarray:
    """The relaxed kernel of the whitened cloud."""
    return task.cloud.frame.outward(task.network.kernel(task.cloud.whitened, relaxed=True))


def unnormalised(task: Task) -> np.ndarray:
    """The relaxed kernel of the cloud as it is."""
    return task.network.kernel(task.cloud.points, relaxed=True)
