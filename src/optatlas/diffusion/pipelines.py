"""A ``diffusers`` pipeline as a denoiser: latent or not, with prompts and guidance, or a flow."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from optatlas.core.errors import InputError, listing
from optatlas.core.progress import track
from optatlas.diffusion.model import Model, Stepper, noise_seed
from optatlas.diffusion.noise_scales import NoiseScale
from optatlas.diffusion.settings import Conditions, Schedule, Seeds
from optatlas.diffusion.tracing import Taken, Trace, decode, network_of, trace

_ARGUMENTS = {"guidance": "guidance_scale"}
_AGREEMENT = 1e-2  # far above rounding, and far below another formula


class Pipeline(Model):
    """Samples in the pipeline's own latent space, by its own scheduler.

    Its first two steps are compared with ours, and one that differs is refused.

    Args:
        pipeline: It is frozen, and put in evaluation mode and float32. To use another scheduler,
            swap it and load the pipeline again.
        conditions: The prompts, the guidance and the image's size.
        device: Where it computes; by default where it is.

    Attributes:
        prompts: A sample's prompt is that at its seed, modulo their number.
    """

    def __init__(
        self, pipeline: Any, conditions: Conditions | None = None, device: str | None = None
    ) -> None:
        conditions = conditions or Conditions()
        pipeline = copy.copy(pipeline)  # so that a later swap of its scheduler changes nothing here
        self.pipeline, self.network = pipeline, network_of(pipeline)
        self.prompts, self.device = conditions.prompt or (), device or str(pipeline.device)
        for part in pipeline.components.values():
            if isinstance(part, torch.nn.Module):
                torch.nn.Module.to(part, self.device, torch.float32).eval().requires_grad_(False)
        pipeline.set_progress_bar_config(disable=True)
        taken = inspect.signature(pipeline.__call__).parameters
        given = conditions.model_dump(exclude_none=True)
        if idle := [key for key in given if _ARGUMENTS.get(key, key) not in taken]:
            raise InputError(f"{listing(idle)} does not apply to a {type(pipeline).__name__}")
        if "prompt" in taken and not self.prompts:
            raise InputError("the pipeline draws from text; set prompt, as in prompt='a red kite'")
        self._given = {_ARGUMENTS.get(key, key): value for key, value in given.items()}
        usual = {name: parameter.default for name, parameter in taken.items()}
        self.guidance = (usual | self._given).get("guidance_scale")
        steps = usual.get("num_inference_steps")
        self.schedule = (
            Schedule(steps=steps) if isinstance(steps, int) and steps > 1 else Schedule()
        )

        probe = trace(pipeline, self._options(0), steps=2)
        first, self.scale = probe.steps[0], NoiseScale(probe.scheduler)
        self._canned, self._input = first.returned, next(iter(first.arguments))
        self._copies = len(first.arguments[self._input])
        if "timestep" not in first.arguments or len(first.sample) != 1 or self._copies > 2:
            raise self._unknown()
        if conditions.negative_prompt and self._copies == 1:
            raise InputError("negative_prompt does nothing here; it needs a guidance that uses it")
        self._stepping = first.options
        self._time = torch.as_tensor(first.arguments["timestep"])
        self._time_unit = float(self._time.flatten()[0]) / float(probe.scheduler.timesteps[0])
        self._arguments = [first.arguments]
        self._arguments += [self._traced(i).steps[0].arguments for i in range(1, len(self.prompts))]
        self._schedulers: dict[bytes, tuple[Any, int]] = {}
        self._levels: dict[int, np.ndarray] = {}
        super().__init__(self.network, first.sample.shape[1:], device=self.device)
        levels = self.levels(self.schedule)
        self._range = levels[-2], levels[0]
        for step, sigma in zip(probe.steps, levels.tolist(), strict=False):
            self._check(step, sigma)

    def _options(self, seed: int, steps: int | None = None, draw: int = 0) -> dict[str, Any]:
        options = self._given | {"num_inference_steps": steps or self.schedule.steps}
        if self.prompts:
            options["prompt"] = self.prompts[seed % len(self.prompts)]
        return options | {"generator": torch.Generator().manual_seed(noise_seed(seed, draw))}

    def _traced(self, seed: int, steps: int | None = None) -> Trace:
        return trace(self.pipeline, self._options(seed, steps), canned=self._canned)

    def _unknown(self) -> InputError:
        kind = type(self.pipeline).__name__
        return InputError(f"a {kind} is not supported: it uses its network in a way of its own")

    @torch.no_grad()
    def _check(self, step: Taken, sigma: float) -> None:
        x = step.sample * self.scale.of_sample(sigma)
        try:
            error = (self._output(x, sigma, 0) - step.output).norm() / step.output.norm()
        except (RuntimeError, ValueError, TypeError) as cause:
            raise self._unknown() from cause
        if error > _AGREEMENT:
            raise self._unknown()

    def _output(self, x: Tensor, sigma: float, prompt: int) -> Tensor:
        """The guided prediction. The network reads the unprompted copies first."""
        copies, time = self._copies, self._time_unit * self.scale.time(sigma)

        def for_each(value: Any) -> Any:
            batched = isinstance(value, Tensor) and value.shape[:1] == (copies,)
            return value.repeat_interleave(len(x), 0) if batched else value

        times = torch.full(self._time.shape, time, device=x.device)
        arguments = tree_map(for_each, self._arguments[prompt] | {"timestep": times})
        arguments[self._input] = torch.cat([x / self.scale.of_input(sigma)] * copies)
        output = self.network(**arguments)[0][:, : x.shape[1]]  # the rest is a learnt variance
        if copies == 1:
            return output
        unprompted, prompted = output.chunk(2)
        return unprompted + self.guidance * (prompted - unprompted)

    def denoise(self, x: Tensor, sigma: float, seeds: np.ndarray) -> Tensor:
        """D(x, σ) under each sample's prompt, with guidance."""
        prompts, output = np.asarray(seeds) % len(self._arguments), torch.empty_like(x)
        for prompt in np.unique(prompts):
            rows = torch.as_tensor(np.flatnonzero(prompts == prompt), device=x.device)
            output[rows] = self._output(x[rows], sigma, prompt)
        return self.scale.denoised(x, sigma, output)

    def levels(self, schedule: Schedule) -> np.ndarray:
        """Those that the pipeline takes for so many steps."""
        if schedule != Schedule(steps=(steps := schedule.steps)):
            raise InputError("sigma_min and sigma_max do not apply: a pipeline has its own levels")
        if steps not in self._levels:
            scheduler = self._traced(0, steps).scheduler
            self._levels[steps] = self.scale.levels(scheduler)
            self._schedulers[self._levels[steps].tobytes()] = scheduler, steps
        return self._levels[steps]

    def nearest(self, sigma: float) -> float:
        """The nearest noise level inside the pipeline's range."""
        return float(np.clip(sigma, *self._range))

    def begin(self, seeds: Seeds, levels: np.ndarray, draw: int = 0) -> tuple[Tensor, Stepper]:
        """The pipeline's own start for each seed, and its scheduler's steps."""
        if levels.tobytes() not in self._schedulers:
            return super().begin(seeds, levels, draw)
        scheduler, steps = copy.deepcopy(self._schedulers[levels.tobytes()])
        options = [self._options(int(seed), steps, draw) for seed in seeds]
        starts = [trace(self.pipeline, own, canned=self._canned).steps[0].sample for own in options]
        draws = "generator" in inspect.signature(scheduler.step).parameters
        noise = {"generator": [own["generator"] for own in options]} if draws else {}

        def step(i: int, x: Tensor, denoised: Tensor, slope: Tensor) -> Tensor:
            sigma, after = levels[i : i + 2].tolist()
            output, held = self.scale.output(x, sigma, denoised), x / self.scale.of_sample(sigma)
            moved = scheduler.step(output, scheduler.timesteps[i], held, **self._stepping, **noise)[
                0
            ]
            return moved * self.scale.of_sample(after)

        return torch.cat(starts) * self.scale.of_sample(float(levels[0])), step

    def start(self, seeds: Seeds, sigma: float, draw: int = 0) -> Tensor:
        """For levels that are not the pipeline's: unit noise, as the network reads it."""
        return self.scale.of_input(sigma) * self.noise(seeds, draw)

    def restore(self, x: np.ndarray) -> np.ndarray:
        """Decode finished samples as the pipeline does, with its safety checker if it has one.

        Args:
            x: [n, *shape], in the latent space.

        Returns:
            [n, channels, height, width] images in [-1, 1].
        """
        if not hasattr(x, "shape"):
            raise InputError(f"x: should be an array, such as samples.x, not a {type(x).__name__}")
        rows: Sequence[Tensor] = self.tensor(x).split(1) if len(x) else ()
        images = [
            decode(self.pipeline, self._options(0, 2), self._canned, row).transpose(2, 0, 1)
            for row in track(rows, "decoding")
        ]
        return 2 * np.array(images, np.float32) - 1
