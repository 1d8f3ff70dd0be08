"""The model of a case, and what can judge its samples."""

from dataclasses import dataclass

import numpy as np

from optatlas.core.files import read_json
from optatlas.diffusion.functions import load_denoiser, load_labeller
from optatlas.diffusion.model import Model
from optatlas.diffusion.pretrained import load_pretrained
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


def open_source(step: Step) -> Source:
    shape, names, outliers = step.optional("shape", tuple[int, ...]), [], None
    model: Model
    if function := step.optional("function", str):
        model = load_denoiser(function, shape, step.device)
        reading = f"Your function denoises samples of shape {list(model.shape)}."
    elif name := step.optional("pretrained", str):
        label = step.optional("class_label", int)
        model = found = load_pretrained(name, shape=shape, label=label, device=step.device)
        reading = (
            f"A UNet of {found.unet.num_parameters():,} parameters with prediction_type "
            f"{found.prediction}, for samples of shape {list(found.shape)}."
        )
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
