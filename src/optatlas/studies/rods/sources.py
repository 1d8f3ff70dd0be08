"""The model of a case, and what can judge its samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.diffusion.functions import load_denoiser, load_labeller
from optatlas.diffusion.model import Model
from optatlas.diffusion.pipelines import Pipeline
from optatlas.diffusion.pretrained import Pretrained, load_pretrained
from optatlas.diffusion.training import Trained
from optatlas.diffusion.tuning import Judge, Outliers
from optatlas.pipeline.step import Step


@dataclass(frozen=True)
class Source:
    model: Model
    reading: str
    names: list[str]
    labeller: Judge | None
    outliers: Outliers | None


def _described(model: Pretrained | Pipeline) -> str:
    if isinstance(model, Pretrained):
        return (
            f"A UNet of {model.unet.num_parameters():,} parameters with prediction_type "
            f"{model.prediction}, for samples of shape {list(model.shape)}."
        )
    kind, scheduler = (type(part).__name__ for part in (model.pipeline, model.pipeline.scheduler))
    guided = "" if model.guidance is None else f" at a guidance of {model.guidance:g}"
    return (
        f"A {kind}{guided}, whose network has {model.network.num_parameters():,} parameters. Plain "
        f"samples are those of its own {scheduler}. Radii are lengths in its latent space, of "
        f"shape {list(model.shape)}."
    )


def open_source(step: Step) -> Source:
    shape, names, outliers = step.optional("shape", tuple[int, ...]), [], None
    model: Model
    if function := step.optional("function", str):
        model = load_denoiser(function, shape, step.device)
        reading = f"Your function denoises samples of shape {list(model.shape)}."
    elif name := step.optional("pretrained", str):
        label = step.optional("class_label", int)
        asked = step.optional("conditions", dict[str, Any]) or {}
        model = found = load_pretrained(name, shape=shape, label=label, device=step.device, **asked)
        reading = _described(found)
    else:
        job = step.input("learn")
        model, about = (
            Trained.load(job.public).model(step.device),
            read_json(job / "data/data.json"),
        )
        reading, names = about["reading"], about["names"]
        outliers = (
            Outliers(np.load(job / "data/rows.npy")) if (job / "data/rows.npy").exists() else None
        )
    model.batch = step.optional("batch", int) or model.batch
    target = step.optional("labeller", str)
    return Source(model, reading, names, load_labeller(target, model) if target else None, outliers)
