"""A misspelt choice is refused, where it could pass for the last branch of an `if`."""

import numpy as np
import pytest

from optatlas import InputError
from optatlas.bayesopt.loop import Trials
from optatlas.emulators.metrics import errors, superiority
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.objectives import Quadratic
from optatlas.firstorder.sets import Ball
from optatlas.lithography.layout import lay_out
from optatlas.lithography.shapes import Shapes
from optatlas.training.cdro.methods import cdro

STATES = np.ones((1, 2, 1, 4))
SQUARE = Shapes.from_polygons([np.array([[0, 0], [80, 0], [80, 80], [0, 80]])])


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("metric", lambda: errors(STATES, STATES, "RMSE")),
        ("metric", lambda: superiority(STATES, STATES, STATES, "mse")),
        ("goal", lambda: Trials([], np.arange(3.0), 0).best_so_far("maximize")),
        ("step", lambda: Problem(Quadratic(1), None, Ball(1), np.zeros(2), step="line_search")),
        ("tiling", lambda: lay_out(SQUARE, tiling="clips")),
        ("raster", lambda: lay_out(SQUARE, raster="Inclusive")),
        ("rule", lambda: cdro(None, [], 0.1, rule="learned")),
    ],
)
def test_a_misspelt_choice_is_refused(name, call):
    with pytest.raises(InputError, match=f"^{name} must be one of"):
        call()


def test_cdro_needs_a_policy():
    with pytest.raises(InputError, match="policy: should be the one from prepare_file, not a str"):
        cdro("distilgpt2", [], 0.1)
