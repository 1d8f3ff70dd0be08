"""Models of ``diffusers`` as denoisers. Their own code is never run."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor

from optatlas.core.errors import InputError, listing, require, suggest
from optatlas.core.settings import explain
from optatlas.diffusion.model import Model
from optatlas.diffusion.noise_scales import PREDICTIONS as PREDICTIONS
from optatlas.diffusion.pipeline_files import read_pipeline
from optatlas.diffusion.pipelines import Pipeline
from optatlas.diffusion.repositories import Repository, open_repository, whole_pipeline
from optatlas.diffusion.settings import Conditions, Schedule, Seeds

_BETA_KEYS = ("num_train_timesteps", "beta_start", "beta_end", "beta_schedule", "trained_betas")


class Pretrained(Model):
    """A ``UNet2DModel`` that was trained on a table of noise levels.

    Args:
        unet: It is frozen, and put in evaluation mode and float32.
        alphas: The scheduler's ``alphas_cumprod``.
        prediction: The scheduler's ``prediction_type``.
        shape: (channels, height, width); by default the UNet's own.
        label: The class of every sample; by default its seed, modulo the number of classes.
        device: Where it computes.

    Attributes:
        sigmas: The noise level of each time step.
    """

    def __init__(
        self,
        unet: Any,
        alphas: Tensor | np.ndarray,
        prediction: str = "epsilon",
        *,
        shape: tuple[int, ...] | None = None,
        label: int | None = None,
        device: str = "cpu",
    ) -> None:
        config, shares = unet.config, np.asarray(torch.as_tensor(alphas).tolist())
        if prediction not in PREDICTIONS:
            raise InputError(
                f"prediction_type '{prediction}' is not supported; "
                f"{suggest(prediction, PREDICTIONS)}"
            )
        if shares.min() <= 0:
            raise InputError(
                "zero-terminal-SNR schedules are not supported: their noise is infinite"
            )
        if len(shares) < 2 or not (np.diff(shares, prepend=1) < 0).all():
            raise InputError("the scheduler's noise must rise at every step; check its betas")
        unet = unet.to(device).float().eval().requires_grad_(False)
        super().__init__(unet, _shape(config, shape), device=device)
        self.unet, self.prediction, self.label = unet, prediction, label
        self.sigmas = np.sqrt((1 - shares) / shares)
        self.whole_steps = config.time_embedding_type == "learned"
        self.class_count: int | None = config.num_class_embeds
        if label is None and config.class_embed_type and not self.class_count:
            raise InputError("the model is class-conditional but lists no classes; set class_label")
        if label is not None and unet.class_embedding is None:
            raise InputError("class_label: this model has no classes; leave the key out")
        if label is not None and not 0 <= label < (self.class_count or math.inf):
            last = (self.class_count or 0) - 1
            raise InputError(f"class_label: {label} is outside the model's classes, 0 to {last}")

    def classes(self, seeds: Seeds) -> np.ndarray | None:
        """The class of each sample, if the model has classes."""
        if self.label is not None:
            return np.full(len(seeds), self.label)
        return np.asarray(seeds) % self.class_count if self.class_count else None

    def time(self, sigma: float) -> float:
        """The time step of a noise level, interpolated in log σ."""
        time = np.interp(math.log(sigma), np.log(self.sigmas), np.arange(len(self.sigmas)))
        return round(time) if self.whole_steps else float(time)

    def nearest(self, sigma: float) -> float:
        """The nearest noise level inside the model's range; one of its table, if it needs that."""
        if self.whole_steps:
            return float(self.sigmas[int(self.time(sigma))])
        return float(np.clip(sigma, self.sigmas[0], self.sigmas[-1]))

    def levels(self, schedule: Schedule) -> np.ndarray:
        """The schedule, drawn in to the model's range."""
        low, high = self.nearest(schedule.sigma_min), self.nearest(schedule.sigma_max)
        if low >= high:
            span = f"{self.sigmas[0]:.3g} to {self.sigmas[-1]:.3g}"
            raise InputError(f"sigma_min and sigma_max leave none of the model's levels, {span}")
        levels = schedule.replace(sigma_min=low, sigma_max=high).levels()[:-1]
        return np.append(np.unique([self.nearest(sigma) for sigma in levels])[::-1], 0.0)

    def start(self, seeds: Seeds, sigma: float, draw: int = 0) -> Tensor:
        """The model's own start, which has unit variance once it is scaled."""
        return math.sqrt(1 + sigma**2) * self.noise(seeds, draw)

    def denoise(self, x: Tensor, sigma: float, seeds: np.ndarray) -> Tensor:
        """D(x, σ), unclipped: clipping would zero the gradients."""
        scale, classes = math.sqrt(1 + sigma**2), self.classes(seeds)
        time = torch.tensor([self.time(sigma)], device=x.device)
        labels = None if classes is None else torch.as_tensor(classes, device=x.device)
        output = self.unet(x / scale, time, labels).sample[:, : x.shape[1]]
        if self.prediction == "epsilon":
            return x - sigma * output
        if self.prediction == "v_prediction":
            return x / scale**2 - sigma / scale * output
        return output


def _shape(config: Any, given: tuple[int, ...] | None) -> tuple[int, ...]:
    size, channels = config.sample_size, config.in_channels
    if given is None and size is None:
        raise InputError("the model states no sample_size; set shape=[channels, height, width]")
    shape = given or (channels, *((size, size) if isinstance(size, int) else size))
    factor = 2 ** (len(config.down_block_types) - 1)
    if len(shape) != 3 or shape[0] != channels or shape[1] % factor or shape[2] % factor:
        raise InputError(
            f"shape: the model needs [{channels}, height, width] with sides that divide by "
            f"{factor}, not {list(shape)}"
        )
    return tuple(shape)


def load_pretrained(
    source: Any,
    *,
    shape: tuple[int, ...] | None = None,
    label: int | None = None,
    device: str | None = None,
    **conditions: Any,
) -> Pretrained | Pipeline:
    """Load a ``diffusers`` model: a whole pipeline, or a pixel-space UNet with its scheduler.

    Args:
        source: A folder, a hub name or a loaded pipeline, which is frozen and put in float32.
        shape: That of one sample of a saved pixel-space UNet, [channels, height, width]; by
            default its own.
        label: The class to draw from such a UNet; by default each sample's seed picks one.
        device: Where to compute; by default the CPU, or where a loaded pipeline is.
        conditions: For a pipeline: ``prompt`` (one or several), ``negative_prompt``, ``guidance``,
            ``height`` and ``width``.

    Returns:
        A :class:`Model` that is ready to sample.
    """
    require("diffusers", "hub")
    import diffusers  # by name, so that its version counts in a job's identity

    try:
        asked = Conditions(**conditions)
    except ValidationError as error:
        raise explain(error) from None
    if isinstance(source, diffusers.DiffusionPipeline):
        name, pipeline = "the pipeline", source
    elif not isinstance(source, str | Path):
        kind = type(source).__name__
        raise InputError(f"a model is a folder, a hub name or a diffusers pipeline, not a {kind}")
    elif whole := whole_pipeline(source):
        name, pipeline = str(source), read_pipeline(str(source), *whole)
    elif idle := asked.model_dump(exclude_none=True):
        raise InputError(f"{source}: {listing(idle)} does not apply to a pixel-space UNet")
    else:
        return _load_pixels(diffusers, source, shape, label, device or "cpu")
    if shape or label is not None:
        raise InputError(f"{name}: takes prompt, height and width, not shape or class_label")
    try:
        return Pipeline(pipeline, asked, device)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _load_pixels(
    diffusers: Any,
    source: str | Path,
    shape: tuple[int, ...] | None,
    label: int | None,
    device: str,
) -> Pretrained:
    found = open_repository(source)
    betas = {key: found.scheduler[key] for key in _BETA_KEYS if key in found.scheduler}
    try:
        alphas = diffusers.DDPMScheduler(**betas).alphas_cumprod
    except (NotImplementedError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{source}: its scheduler's betas cannot be read: {error}") from error
    # Schedulers from before prediction_type had a flag.
    older = "epsilon" if found.scheduler.get("predict_epsilon", True) else "sample"
    prediction, unet = found.scheduler.get("prediction_type", older), _load_unet(diffusers, found)
    try:
        return Pretrained(unet, alphas, prediction, shape=shape, label=label, device=device)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _load_unet(diffusers: Any, found: Repository) -> Any:
    try:
        unet, report = diffusers.UNet2DModel.from_pretrained(
            found.unet,
            variant=found.variant,
            use_safetensors=True,
            local_files_only=True,
            output_loading_info=True,
        )
    except Exception as error:  # diffusers has no one type for a bad file
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{found.name}: its weights are damaged or do not fit its config.json: {reason}"
        ) from error
    if wrong := [*report["missing_keys"], *report["unexpected_keys"]]:
        raise InputError(
            f"{found.name}: its weights and its config.json differ in {listing(sorted(wrong)[:3])}"
        )
    return unet
