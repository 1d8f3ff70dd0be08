"""The figures of a case."""

import numpy as np
import seaborn as sns
from PIL import Image

from optatlas.core.files import read_json
from optatlas.diffusion.samples import Samples
from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import INK, Gallery
from optatlas.studies.rods import charts
from optatlas.studies.rods.pooled import DETECTORS

MOST_POINTS = 5000


def draw(step: Step, gallery: Gallery) -> None:
    job, screen = step.input("deliver"), step.input("screen")
    samples, scores = np.load(job.public / "samples.npz"), np.load(job / "pictures/scores.npz")
    kinds = np.where(samples["flagged"], "flagged", "not flagged")
    if (job / "pictures/sheet.png").exists():
        caption = "The riskiest samples: plain, corrected, and their difference at full contrast."
        with Image.open(job / "pictures/sheet.png") as sheet:
            charts.show(gallery, "contact_sheet", caption, sheet)
    else:
        names = read_json(screen / "about.json")["names"] or ["coordinate 1", "coordinate 2"]
        caption = "The samples in their first coordinates, before and after."
        with panels(gallery, "samples", caption, 2) as grid:
            for axes, key in zip(grid, ("plain", "corrected"), strict=True):
                points = samples[key].reshape(len(kinds), -1)[:, :2]
                if points.shape[1] == 1:
                    points, names = np.c_[points, samples["risk"]], [names[0], "risk"]
                charts.scatter(axes, points[:MOST_POINTS], kinds[:MOST_POINTS], names)
                axes.set(title=key.capitalize())
            grid[1].set(xlim=grid[0].get_xlim(), ylim=grid[0].get_ylim())

    screened, risk = np.load(screen / "screened.npz"), np.sort(samples["risk"])[::-1]
    steps, index = screened["steps"], Samples.load(screen / "plain.npz")["curvature"]
    caption = "Left: every sample's risk. Right: the index in the window, as median and quartiles."
    with panels(gallery, "risk", caption, 2) as (left, right):
        ranks = np.arange(1, len(risk) + 1)
        sns.lineplot(x=ranks, y=risk, color=INK, marker="o" if len(risk) < 100 else None, ax=left)
        left.axhline(scores["threshold"], label="threshold", **charts.REFERENCE)
        left.set(xlabel="rank", ylabel="risk", yscale="log" if risk.all() else "linear")
        left.locator_params("x", integer=True)
        charts.profile(right, screened["sigmas"][steps], index[:, steps], kinds)
        right.invert_xaxis()

    known = ~np.isnan(scores["labels"])
    if 0 < (bad := scores["labels"][known] == 1).sum() < len(bad):
        caption = "Each detector on your labels, with its AUC."
        with gallery.figure("detectors", caption, size=(5.4, 4.2)) as (axes,):
            charts.roc(axes, {n: [(scores[n][known], bad)] for n in DETECTORS if n in scores})
