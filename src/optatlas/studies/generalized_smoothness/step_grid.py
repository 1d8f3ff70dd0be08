"""The powers, start scales and steps on which gradient descent is probed."""

import numpy as np

POWERS, SCALES, ROUNDS = (2, 3, 4, 6), np.geomspace(1, 30, 4), 100
STEPS = np.geomspace(1e-8, 10, 30)
