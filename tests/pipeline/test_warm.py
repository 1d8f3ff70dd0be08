"""A job that is handed to the server behaves as one started afresh."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from optatlas.pipeline import warm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the server")
PROGRAM = """import os, sys, time
from optatlas.pipeline.warm import hand_over
if (status := hand_over(["pandas"])) is not None:
    sys.exit(status)
"""


@pytest.fixture
def start(tmp_path):
    def run(code, **variables):
        (tmp_path / "job.py").write_text(PROGRAM + code)
        command = ["bash", "-c", 'exec "$0" job.py "a b" 3> terminal', sys.executable]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=tmp_path, env=os.environ | variables, **pipes)

    return run


@pytest.mark.parametrize(
    ("variables", "shared"),
    [
        ({}, True),
        ({warm.ADDRESS: "off"}, False),
        ({warm.ADDRESS: "gone"}, False),
        ({"OMP_NUM_THREADS": "2"}, False),
    ],
)
def test_arguments_streams_and_status_carry_over(start, tmp_path, variables, shared):
    code = """print("pandas" in sys.modules, sys.argv[1:], os.environ["WORD"], os.getcwd())
os.write(2, b"said"), os.write(3, b"shown"), sys.exit(7)"""
    job = start(code, WORD="word", **variables)
    assert job.communicate(timeout=120) == (f"{shared} ['a b'] word {tmp_path}\n", "said")
    assert (job.returncode, (tmp_path / "terminal").read_text()) == (7, "shown")


def test_an_edit_is_seen_by_the_next_job(start, tmp_path):
    for value in ("1", "22"):
        (tmp_path / "mine.py").write_text(f"print({value})")
        assert start("import mine").communicate(timeout=120)[0] == f"{value}\n"


@pytest.mark.parametrize("victim", ["job", "client"])
def test_killing_either_end_ends_the_other(start, victim):
    with start("print(os.getpid(), flush=True); time.sleep(600)") as client:
        job = psutil.Process(int(client.stdout.readline()))
        assert job.pid != client.pid
        (job if victim == "job" else client).kill()
        job.wait(60)
        assert client.wait(60) == (128 + signal.SIGKILL if victim == "job" else -signal.SIGKILL)


def test_a_server_is_private_and_leaves_nothing(monkeypatch):
    monkeypatch.delenv(warm.ADDRESS)
    before = set(psutil.Process().children())
    with warm.serving():
        folder = os.path.dirname(os.environ[warm.ADDRESS])
        assert os.stat(folder).st_mode & 0o077 == 0
    assert not os.path.exists(folder)
    assert warm.ADDRESS not in os.environ
    assert set(psutil.Process().children()) == before


def test_a_job_ends_as_python_would(start, tmp_path):
    code = """import atexit
left_open = open("notes.txt", "w"); left_open.write("a"); atexit.register(left_open.write, "b")
print("said", end=""); sys.exit(0)"""
    assert start(code, PYTHONUNBUFFERED="").communicate(timeout=120) == ("said", "")
    assert (tmp_path / "notes.txt").read_text() == "ab"
