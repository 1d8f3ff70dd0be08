import pytest

from optatlas.formats.functions import load_function
from optatlas.pipeline.layout import WORKFLOW


@pytest.fixture(scope="session")
def example():
    return WORKFLOW / "config/examples/bilevel_rl"


@pytest.fixture(scope="session")
def parking(example):
    return load_function(f"{example}/parking.py:Parking")
