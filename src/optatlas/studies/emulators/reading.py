"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.emulators.settings import Reading
from optatlas.emulators.trajectories import open_trajectories
from optatlas.studies.emulators.keys import EmulatorsCase


def inspect(case: EmulatorsCase) -> str:
    with open_trajectories(case.input, case.part(Reading)) as data:
        (count, frames, *_), domain = data.shape, data.domain
        step = f"a time step of {domain.dt:g}" if domain.dt else "no time step"
        about = f"{count:,} trajectories of {frames:,} frames on the grid {domain.grid}, "
        about += f"with {len(domain.channels)} channel(s) and {step}."
        constants = [f"Its constants are {', '.join(domain.constants)}."] * bool(domain.constants)
        return " ".join([about, *constants, *data.notes])
