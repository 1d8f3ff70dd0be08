"""Pictures of the fields themselves, and their spectra."""

import numpy as np

from optatlas.emulators.metrics import energy_spectrum
from optatlas.pipeline.layout import slug
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.emulators.chart_styles import style
from optatlas.studies.emulators.comparison import Results
from optatlas.studies.emulators.data import Data


def picture(frames: np.ndarray) -> np.ndarray:
    """The first channel of the first trajectory: all of it in 1-D, else its last frame."""
    values = frames[0, :, 0]
    if values.ndim == 2:
        return values
    return (values[-1] if values.ndim == 3 else values[-1, ..., values.shape[-1] // 2]).T


def fields(gallery: Gallery, data: Data, method: str, predicted: np.ndarray) -> None:
    truth, own, label = picture(data.truth()), picture(predicted), gallery.label(method)
    states, errors = {"Held-out data": truth, label: own}, {f"{label} − data": own - truth}
    if data.has_reference:
        coarse = picture(data.coarse())
        states = {"Reference": truth, "Coarse solver": coarse, label: own}
        errors = {"Coarse − reference": coarse - truth, f"{label} − reference": own - truth}
    flat, channel = predicted.ndim == 4, data.domain.channels[0]
    view = "over time" if flat else f"at step {predicted.shape[1] - 1}"
    view += ", in the middle plane of z" if predicted.ndim == 6 else ""
    caption = f"{data.job.problem}: {channel} in the first test trajectory {view}, and the errors."
    name, rows = f"fields-{slug(data.job.problem)}", 2 if data.has_reference else 1
    with gallery.figure(name, caption, rows, 3, size=(3.9, 3.0)) as grid:
        if data.has_reference:
            grid.pop(3).remove()
        largest = max(np.abs(np.nan_to_num(e, posinf=0, neginf=0)).max() for e in errors.values())
        largest = min(largest, 2 * np.abs(truth).max()) or 1.0
        for group, used, colours, low, high, unit in (
            (states, grid[: len(states)], "viridis", truth.min(), truth.max(), channel),
            (errors, grid[len(states) :], "RdBu_r", -largest, largest, "error"),
        ):
            for axes, (title, values) in zip(used, group.items(), strict=True):
                image = axes.imshow(
                    np.clip(values, low, high),
                    colours,
                    vmin=low,
                    vmax=high,
                    origin="lower",
                    aspect="auto",
                )
                axes.set(title=title, xlabel="x (point)", ylabel="step" if flat else "y (point)")
                axes.yaxis.get_major_locator().set_params(integer=True)
                axes.grid(visible=False)
            used[-1].figure.colorbar(image, ax=used[-1], label=unit)


def spectra(
    gallery: Gallery, results: Results, predicted: dict[str, tuple[str, np.ndarray]]
) -> None:
    shown = [name for name in predicted if set(results.data[name].domain.boundary) == {"periodic"}]
    if not shown:
        return
    with panels(gallery, "spectra", "Energy spectra at the last step.", len(shown)) as all_axes:
        for axes, problem in zip(all_axes, shown, strict=True):
            data, (method, own) = results.data[problem], predicted[problem]
            sources = {
                "reference": data.frames("test", "reference"),
                "coarse": data.coarse(),
                method: own,
            }
            for name, frames in sources.items():
                if frames is not None:
                    energy = energy_spectrum(frames[:, -1])[1 : max(data.domain.grid) // 2 + 1]
                    floor = max(1e-14 * energy.max(), 1e-60)
                    waves, energy = np.arange(1, len(energy) + 1), np.clip(energy, floor, 1e60)
                    axes.loglog(waves, energy, **style(gallery, results, name))
            axes.set(title=problem, xlabel="wavenumber", ylabel="energy")
