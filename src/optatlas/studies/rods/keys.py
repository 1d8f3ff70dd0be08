"""The keys of the rods study."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    model_validator,
)

from optatlas.core.errors import InputError, listing
from optatlas.core.settings import Settings
from optatlas.diffusion.repositories import is_repository
from optatlas.diffusion.settings import (
    MAX_SAMPLES,
    Conditions,
    Count,
    Problem,
    Schedule,
    Share,
    Steering,
    Steps,
    Window,
)
from optatlas.formats.functions import split_target
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import (
    FileOrFunction,
    FunctionName,
    Places,
    UserFile,
    user_file,
    user_function,
)
from optatlas.studies.shared.keys import Watched

SUFFIXES = (".csv", ".tsv", ".txt", ".npy", ".npz", ".mat", ".h5", ".hdf5")
_TRAINING = ("columns", "key", "resolution", "updates")
_CALIBRATED = (*Schedule.model_fields, *Steering.model_fields)


def _source(value: object, info: ValidationInfo) -> Path | str:
    """A function, a path or, where it looks like one and is no path, a name on the hub."""
    text = str(value)
    if split_target(text)[0]:
        return user_function(text, info)
    try:
        return user_file(text, info)
    except InputError:
        starts = info.context.starts if isinstance(info.context, Places) else []
        in_folder = any(os.path.isdir(start / text.split("/")[0]) for start in [Path(), *starts])
        is_file = text.lower().endswith((*SUFFIXES, ".gz", ".py"))
        if in_folder or is_file or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text):
            raise
        return text


class Sweep(Settings):
    """RODS at other settings, on the tuning seeds. It is drawn, and decides nothing."""

    radii: tuple[PositiveFloat, ...] = ()
    """Multiples of the problem's radius."""
    flag_rates: tuple[Share, ...] = Field(default=(0.1, 0.2, 0.4, 0.7), min_length=1)
    """The flag rates at each radius."""
    windows: tuple[PositiveFloat, ...] = ()
    """Multiples of the problem's window."""


class RodsBenchmark(Benchmark):
    """Detectors and samplers on data with automatic labels. Each seed trains one model."""

    problems: dict[str, Problem | None]
    """The problems, by name; null drops one."""
    sweep: Sweep = Sweep()


class RodsCase(Watched, Conditions, TableCase):
    """Samples of the user's model, ranked by risk and corrected."""

    input: Annotated[Path | str, PlainValidator(_source)]  # type: ignore[assignment]
    """A diffusers folder or hub name; file.py:denoiser; vectors or images to train on; or the
    folder of an earlier case, for the denoiser that it trained."""
    samples: Count | None = None
    """How many, from seed upwards; null is 1,000 vectors or 64 images, or fewer of a big model."""
    labels: FileOrFunction | None = None
    """A table with the columns seed and hallucinated (1, 0, yes, no, true, false or blank), about
    the plain samples; or file.py:function, from a batch of samples to true or false."""
    calibration: Annotated[int, Field(ge=0, le=MAX_SAMPLES)] | None = None
    """Further seeds for the thresholds; null is 1,000 or 500, or fewer of a big model. Below
    500, the samples themselves serve too."""
    thresholds: UserFile | None = None
    """An earlier thresholds.json of this model, in place of calibrating."""
    steps: Steps | None = None
    """The sampler's steps; null is 40, or a pipeline's own."""
    sigma_max: PositiveFloat | None = None
    """The first noise level; null is 80, within the model's range."""
    sigma_min: PositiveFloat | None = None
    """The last before 0; null is 0.002, likewise."""
    window: Window | None = None
    """The noise levels [low, high] at which to look and nudge; null is [0.17, 1.3] for images."""
    radius: NonNegativeFloat | None = None
    """The length of the probe and the nudge; null is 0.1 √dimension for images."""
    flag_rate: Share | None = None
    """The share of samples that RODS flags; null is 0.4."""
    epsilon: NonNegativeFloat | None = None
    """The threshold of rods_constant; null is calibrated to flag_rate."""
    residual_sigma: PositiveFloat | None = None
    """The noise level of the final residual; null is 0.5 for images."""
    variance_window: Window | None = None
    """The noise levels of the trajectory's variance; null is [0.9, 3.6] for images."""
    repair_rate: Share | None = None
    """The share that two_pass flags; null is 0.2."""
    repair_radius: NonNegativeFloat | None = None
    """Its nudge; null is as radius's default for images."""
    repair_window: Window | None = None
    """Its noise levels; null is as window's default for images."""
    reject_rate: Share | None = None
    """The share that heun_reject draws again; null is 0.1."""
    shape: tuple[PositiveInt, ...] | None = Field(default=None, min_length=1)
    """Of one sample, for a function: [2], or [3, 32, 32]."""
    class_label: NonNegativeInt | None = None
    """For a class-conditional model; null is each sample's seed, modulo the classes."""
    batch: PositiveInt | None = None
    """Samples drawn at once; null goes by their size."""
    columns: tuple[str, ...] | None = None
    """Training: a table's coordinates; null is every numeric column."""
    key: str | None = None
    """Training: the array, where a file has several."""
    resolution: Annotated[int, Field(ge=4, le=256)] | None = None
    """Training: larger images are shrunk to this longer side; null is 32."""
    updates: PositiveInt | None = None
    """Training: Adam's updates; null is 3,000 for vectors and 2,000 for images."""

    @property
    def trains(self) -> bool:
        """Whether the input is data, and not a model."""
        given = self.input
        return isinstance(given, Path) and not (given.is_dir() and is_repository(given))

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of these keys that are set."""
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        if self.trains:
            idle, kind = self.given("shape", "class_label"), "training data"
        elif isinstance(self.input, FunctionName):
            idle, kind = self.given(*_TRAINING, "class_label"), "a function"
        else:
            idle, kind = self.given(*_TRAINING), "a trained model"
        if kind != "a trained model":
            idle |= self.given(*Conditions.model_fields)
        if self.tensorboard and not self.trains:
            idle["tensorboard"] = True
        if idle:
            raise InputError(f"{listing(idle)} does not apply to {kind}")
        if self.thresholds and (idle := self.given(*_CALIBRATED, "calibration")):
            raise InputError(f"{listing(idle)} is fixed by thresholds; set one or the other")
        if self.sigma_min and self.sigma_max:
            Schedule(sigma_min=self.sigma_min, sigma_max=self.sigma_max)
        return self
