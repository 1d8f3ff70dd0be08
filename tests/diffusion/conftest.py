import importlib
import shutil

import pytest
import torch

from optatlas.core.files import write_json
from optatlas.pipeline.config import load_config
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.step import Step


@pytest.fixture(scope="session")
def diffusers():
    return pytest.importorskip("diffusers")


@pytest.fixture(scope="session")
def tiny_unet(diffusers):
    def build(**changes):
        torch.manual_seed(0)
        config = {
            "sample_size": (4, 6),
            "in_channels": 1,
            "out_channels": 1,
            "block_out_channels": (8,),
            "norm_num_groups": 2,
            "layers_per_block": 1,
            "down_block_types": ("DownBlock2D",),
            "up_block_types": ("UpBlock2D",),
        }
        return diffusers.UNet2DModel(**config | changes)

    return build


@pytest.fixture
def pipeline(diffusers, tiny_unet, tmp_path):
    diffusers.DDPMPipeline(tiny_unet(), diffusers.DDPMScheduler()).save_pretrained(tmp_path / "net")
    return tmp_path / "net"


@pytest.fixture
def run_case(tmp_path_factory):
    """Run a case's steps in this process, and return the folder of what they publish."""

    def run(*, plot=False, **keys):
        root, records = tmp_path_factory.mktemp("case"), []
        config = load_config({"cases": {"rods": {"own": keys}}, "device": "cpu"})
        plan = Plan(config, cache=tmp_path_factory.getbasetemp() / "rods-hashes.json")
        plan.hashes.save()
        for job in plan.jobs.values():
            if job.spec.step == "publish" or (job.spec.step == "plot" and not plot):
                continue
            folder = root / job.path
            for declared in ("public", "data", "pictures"):
                (folder / declared).mkdir(parents=True)
            step = Step(job.spec, folder, records, root)
            importlib.import_module(job.spec.script).main(step)
            records.append(folder / "job.json")
            write_json(records[-1], {"spec": vars(job.spec)} | step.measured())
            shutil.copytree(step.public, root / "result", dirs_exist_ok=True)
        return root / "result"

    return run
