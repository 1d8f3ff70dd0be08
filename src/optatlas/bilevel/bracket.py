"""What two policies add to the gradient of a reward, for every kind of fit."""

from typing import NamedTuple

import numpy as np


class Bracket(NamedTuple):
    """The term [d J(w) - d J(v)] / s of the reward's gradient, with J the mean reward per step."""

    first: np.ndarray
    """The rows that policy w visited."""
    second: np.ndarray
    """Those of v, from the same starts and noise."""
    penalty: float
    clip: float
