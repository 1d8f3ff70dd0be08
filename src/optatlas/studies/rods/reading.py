"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from pathlib import Path

from optatlas.diffusion.data_files import RESOLUTION, read_data
from optatlas.diffusion.labels import read_labels
from optatlas.studies.rods.keys import RodsCase


def inspect(case: RodsCase) -> str:
    about = "A trained model, which only a run loads."
    if case.trains and not any(Path(case.input).glob("denoiser.*")):
        data = read_data(Path(case.input), case.columns, case.key, case.resolution or RESOLUTION)
        about = f"A denoiser would be trained on {data.reading}."
    if isinstance(case.labels, Path):
        about += f" {len(read_labels(case.labels).rows):,} samples are labelled."
    return about
