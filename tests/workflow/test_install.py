"""Using optatlas from outside a checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from optatlas.pipeline import warm
from optatlas.pipeline.layout import WORKFLOW

BIDS = WORKFLOW / "config/examples/auctions/bids.txt"


def call(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", warm.ADDRESS)}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_package_does_the_main_job(source, fresh_checkout, tmp_path):
    clone = fresh_checkout(tmp_path / "clone").root
    if source == "wheel":
        call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=clone)
        (package,) = clone.glob("dist/*.whl")
    else:
        call("git", "init", cwd=clone)
        call("git", "add", ".", cwd=clone)
        author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        call("git", *author, "commit", "--no-gpg-sign", "-m", "Test", cwd=clone)
        package = f"git+file://{clone}"

    # The new environment borrows the dependencies, which take minutes to install.
    environment = tmp_path / "new env"
    venv.create(environment, symlinks=True)
    (site,) = environment.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    call(environment / "bin/python", *install, package, cwd=tmp_path)
    clone.rename(tmp_path / "gone")

    (folder := tmp_path / "my work").mkdir()
    where = "from optatlas.pipeline.layout import WORKFLOW; print(WORKFLOW)"
    assert call(environment / "bin/python", "-c", where, cwd=folder).startswith(str(site))
    run = ["run", "auctions", "--input", BIDS, "--set", "method=grand_bundle"]
    call(environment / "bin/optatlas", *run, cwd=folder)
    menu = json.loads((folder / "results/cases/auctions/bids/menu.json").read_text())
    assert menu["offers"][1]["lottery"] == [{"probability": 1, "items": list("012345678")}]
    (index := folder / "results/report.html").unlink()
    assert "Nothing to be done" in call(environment / "bin/optatlas", *run, cwd=folder)
    assert "cases/auctions/bids/report.html" in index.read_text()


def test_the_tutorial_runs_it_as_a_snakemake_module(tmp_path):
    page = (WORKFLOW / "docs/tutorials/workflow.md").read_text()
    earlier = "\nrule earlier:\n    input: rules.atlas_all.input\n"  # as the last release had it
    (tmp_path / "Snakefile").write_text(page.split("```snakemake\n")[1].split("```")[0] + earlier)
    shutil.copytree(WORKFLOW / "config/examples/extent", tmp_path / "examples/extent")
    command = [sys.executable, "-m", "snakemake", "paper", "earlier", "--cores", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "\n16 & Greedy on extreme points & $0.0" in (tmp_path / "paper/table.tex").read_text()
    assert "sweeps/extent/bore" in (tmp_path / "atlas/results/report.html").read_text()
    reads = [json.loads(job.read_text()) for job in tmp_path.glob("atlas/work/*/*/read/*/job.json")]
    assert sorted("same_as" in record for record in reads) == [False, True]
    assert not (tmp_path / "work").exists()
    again = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "Nothing to be done" in again.stderr

    (scan := tmp_path / "examples/extent/bore.csv").write_bytes(b"# Edited.\n" + scan.read_bytes())
    dry = subprocess.run([*command, "-n"], cwd=tmp_path, capture_output=True, text=True)
    for rule in ("clean", "atlas_extent_solve", "atlas_compare_results", "paper"):
        assert f"rule {rule}:" in dry.stdout
