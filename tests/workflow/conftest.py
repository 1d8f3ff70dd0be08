import os
import re
import shutil

import pytest
import yaml

from optatlas.pipeline.layout import WORKFLOW
from tests.commands import run_module

PARTS = ["Snakefile", "src", "scripts", "workflow", "config", "profiles", "envs"]
PARTS += ["pyproject.toml", "README.md"]


def copy_project(target):
    """A fresh checkout: the same content with new dates."""
    target.mkdir(exist_ok=True)
    ignore = shutil.ignore_patterns("__pycache__")
    for name in PARTS:
        if (WORKFLOW / name).is_dir():
            shutil.copytree(
                WORKFLOW / name, target / name, copy_function=shutil.copy, ignore=ignore
            )
        else:
            shutil.copy(WORKFLOW / name, target / name)
    return target


class Checkout:
    """A copy of the project to edit, and to run plain Snakemake in."""

    def __init__(self, root):
        self.root = root

    def __truediv__(self, name):
        return self.root / name

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new, 1))

    def configure(self, **settings):
        config = yaml.safe_load((self / "my.yaml").read_text())
        config["settings"]["auctions"].update(settings)
        (self / "my.yaml").write_text(yaml.safe_dump(config))

    def snakemake(self, *arguments, fails=False):
        arguments = ["--cores", "2", *arguments, "--configfile", "my.yaml"]
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        done = run_module("snakemake", arguments, self.root, environment)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def pending(self):
        """The jobs of a dry run, as "benchmark train method.seed" or "case plot"."""
        jobs = set()
        output = self.snakemake("--dry-run")
        for path in re.findall(r"^    output: .*work/(\S+)/job.json", output, re.M):
            _, run, step, *labels = path.split("/")
            kind = "case" if run.startswith("case-") else "benchmark"
            jobs.add(f"{kind} {step} {'.'.join(labels[1:])}".strip())
        return jobs


@pytest.fixture(scope="session")
def fresh_checkout():
    return lambda target: Checkout(copy_project(target))
