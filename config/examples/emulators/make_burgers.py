"""Writes coarse.npz and reference.npz: Burgers' equation by a cheap solver and an accurate one."""

from pathlib import Path

import numpy as np

from optatlas.emulators.problems import fourier_states
from optatlas.emulators.schemes import picard_burgers

states = fourier_states(100, np.random.default_rng(0), grid=(32,), offset=0.5)
coarse = picard_burgers(states, 8, iterations=1, delta=4.0)
reference = picard_burgers(states[:12], 8, iterations=100, delta=4.0)
for name, frames in {"coarse": coarse, "reference": reference}.items():
    np.savez_compressed(Path(__file__).with_name(name), u=frames[:, :, 0].astype(np.float32))
