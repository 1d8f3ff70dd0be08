"""Networks that predict a ball, an ellipsoid or a shell: encode-process-decode, and its rivals."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from optatlas.core.seeds import derive_seed
from optatlas.extent.exact import SOLVERS
from optatlas.extent.families import clouds
from optatlas.extent.network import KernelNetwork, Processor, mlp
from optatlas.extent.settings import TRAINING_FAMILIES, Kind, ShapeTraining
from optatlas.extent.shapes import Ball, Ellipsoid, Shell
from optatlas.extent.training import fit

DECODER_FEATURES = 32
Predicted = Ball | Ellipsoid | Shell


def shape_clouds(kind: Kind, count: int, n: int, dimension: int, seed: int) -> np.ndarray:
    """Rings for shells, and the kernel network's families otherwise."""
    families = ("ring",) if kind == "shell" else TRAINING_FAMILIES
    return clouds(families, count, n, dimension, np.random.default_rng(seed))


def standardise(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Clouds [count, n, d] with mean 0 and a root mean square of 0.7, their means and scales."""
    means = batch.mean(axis=1)
    centred = batch - means[:, None]
    scales = np.sqrt((centred**2).sum(axis=2).mean(axis=1)) / 0.7
    return centred / np.where(scales > 0, scales, 1)[:, None, None], means, scales


def encode(shape: Predicted) -> np.ndarray:
    """The centre, then the radii or the Cholesky factor: an angle would be ambiguous."""
    if isinstance(shape, Ball):
        return np.append(shape.center, shape.radius)
    if isinstance(shape, Shell):
        return np.append(shape.center, [shape.inner_radius, shape.outer_radius])
    factor = np.linalg.cholesky(shape.rotation * shape.axes**2 @ shape.rotation.T)
    return np.append(shape.center, factor[np.tril_indices(len(factor))])


def decode(kind: Kind, vector: np.ndarray, mean: np.ndarray, scale: float) -> Predicted:
    """The reverse, back in the cloud's own units."""
    dimension = len(mean)
    center, rest = mean + scale * vector[:dimension], scale * vector[dimension:]
    if kind == "ball":
        return Ball(center, abs(float(rest[0])))
    if kind == "shell":
        inner, outer = np.sort(np.abs(rest))
        return Shell(center, float(inner), float(outer))
    factor = np.zeros((dimension, dimension))
    factor[np.tril_indices(dimension)] = rest
    return Ellipsoid.of_factor(center, factor)


def labelled(kind: Kind, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardised clouds and their exact shapes as vectors."""
    points = standardise(batch)[0]
    return points, np.array([encode(SOLVERS[kind](cloud)) for cloud in points])


class ShapeModel(nn.Module):
    """Predicts a shape, as an offset from the mean label.

    ``frozen`` and ``end_to_end`` encode each point, take the kernel with a pretrained network, and
    decode it by DeepSets. ``features`` decodes that network's features of all points instead.
    ``direct`` is a fresh processor with max pooling, and ``constant`` ignores the cloud.
    """

    def __init__(
        self,
        kind: Kind,
        variant: str,
        pretrained: KernelNetwork,
        sizes: ShapeTraining,
        outputs: int,
    ) -> None:
        super().__init__()
        self.kind, self.variant, spec = kind, variant, pretrained.spec
        self.mean_label: Tensor
        self.register_buffer("mean_label", torch.zeros(outputs))
        hidden, wide = [sizes.hidden] * sizes.layers, [2 * sizes.hidden] * sizes.layers
        if variant == "direct":
            self.processor = Processor(sizes.dimension, spec)
        else:
            self.encoder = mlp(sizes.dimension, *hidden, spec.dimension)
            self.network = copy.deepcopy(pretrained).requires_grad_(variant != "frozen")
        taken = spec.embedding if variant in ("direct", "features") else spec.dimension
        self.each = mlp(taken, sizes.hidden, DECODER_FEATURES)
        self.decoder = mlp(DECODER_FEATURES, *wide, outputs)
        # The default start shrinks the points, and a pretrained network expects a unit cloud.
        for layer in (*getattr(self, "encoder", ()), *self.each, *list(self.decoder)[:-1]):
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, points: Tensor) -> Tensor:
        """Standardised clouds [batch, n, d] to encoded shapes."""
        if self.variant == "constant":
            return self.mean_label.expand(len(points), -1)
        if self.variant == "direct":
            pooled = self.each(self.processor(points)).amax(1)
        else:
            process = self.network.processor if self.variant == "features" else self.network
            pooled = self.each(process(self.encoder(points))).mean(1)
        return self.mean_label + self.decoder(pooled)

    @torch.inference_mode()
    def predict(self, batch: np.ndarray) -> list[Predicted]:
        """Raw shapes for clouds [count, n, d]. They may miss points: repair by ``enclosing``."""
        points, means, scales = standardise(batch)
        vectors = self(torch.as_tensor(points).to(self.mean_label)).double().cpu().numpy()
        return [decode(self.kind, *each) for each in zip(vectors, means, scales, strict=True)]


def train_shape_model(
    kind: Kind,
    variant: str,
    pretrained: KernelNetwork,
    data: tuple[np.ndarray, np.ndarray],
    sizes: ShapeTraining,
    seed: int = 0,
    device: str = "cpu",
) -> ShapeModel:
    """Fit by squared error to ``data`` from :func:`labelled`."""
    points, labels = (torch.tensor(array, dtype=torch.float32, device=device) for array in data)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive_seed(seed, "shape"))
        model = ShapeModel(kind, variant, pretrained, sizes, labels.shape[1]).to(device)
    model.mean_label.copy_(labels.mean(0))

    def loss(rng: np.random.Generator) -> Tensor:
        rows = torch.as_tensor(rng.integers(len(points), size=sizes.batch))
        return (model(points[rows]) - labels[rows]).square().sum(1).mean()

    if variant != "constant":
        fit(model.train(), loss, sizes.steps, sizes.rate, seed)
    return model
