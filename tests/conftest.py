import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from optatlas.pipeline.warm import serving
from tests.commands import run_module

REPO = Path(__file__).resolve().parents[1]

# Set before torch or numpy is imported: test workers already fill the cores.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every job compiles the package anew
# Commands that tests start use this checkout and this environment.
os.environ["PYTHONPATH"] = str(REPO / "src")
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_imports():
    """One server for all the runs of a worker's tests, where each run would start its own."""
    with serving():
        yield


@pytest.fixture(scope="session")
def public_data():
    """The folder of public test files, which the project does not ship."""
    if not (folder := os.environ.get("OPTATLAS_TEST_DATA")):
        pytest.skip("OPTATLAS_TEST_DATA does not name the folder of public test files")
    assert Path(folder).is_dir(), f"OPTATLAS_TEST_DATA={folder} is not a folder"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def optatlas():
    """Run the real command in a folder. ``fails=True`` expects an error and returns its line."""

    def run(folder, *arguments, fails=False):
        done = run_module("optatlas", arguments, folder)
        output = done.stdout + done.stderr
        assert bool(done.returncode) == fails, output
        if not fails:
            return output
        assert "Traceback" not in output
        last = done.stderr.splitlines()[-1]
        assert last.startswith("error: "), output
        return last

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skip is a failure, unless the test needs a GPU or a model that a mirror may lack."""
    report = yield
    if (
        report.skipped
        and os.environ.get("OPTATLAS_NO_SKIPS")
        and not any(map(item.get_closest_marker, ("gpu", "rare_model")))
    ):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")


def pytest_make_parametrize_id(val, argname):
    """Zipped bytes hold the time, and workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None
